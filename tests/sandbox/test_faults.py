"""A sandbox that lacks a part, or loses one."""

from dataclasses import replace

import pytest

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.results import Call
from tests.support import sandboxes, tools
from tests.support.sandboxes import finish, key, made, pod, python, shell, workload

DB = workload("StatefulSet", "db")
LIVE = [DB, pod("db-0", "127.1.0.9", sandboxes.owned_by(DB))]


def test_a_controller_manager_that_dies_as_the_program_ends_is_an_error(tmp_path):
    real, manager = tools.servers(), tmp_path / "kube-controller-manager"
    manager.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/pid\nexec {real.controller_manager} "$@"')
    manager.chmod(0o755)
    with (
        sandboxes.loaded([], binaries=replace(real, controller_manager=manager)) as (sandbox, _),
        pytest.raises(SandboxError, match="the sandbox's kube-controller-manager stopped"),
    ):
        sandbox.run(shell(f"kill -9 $(cat {tmp_path}/pid)"), settle=5, timeout=30)


def test_without_controllers_or_isolation_everything_still_runs():
    binaries = replace(tools.servers(), controller_manager=None)
    with sandboxes.loaded(LIVE, binaries=binaries, wrapper=[]) as (sandbox, loaded):
        script = "kubectl delete sts/db --cascade=orphan --timeout=20s; ! kubectl logs db-0"
        run = finish(sandbox, shell(script))
        sandbox.remove([key("Pod", "db-0")])
        after = finish(sandbox, shell("true"))
    assert (loaded.has_controllers, loaded.reconciled) == (False, set())
    assert [(r.key.name, r.orphans) for r in run.requests] == [("db", True)]
    assert (run.calls_watched, run.calls) == (
        False,
        {Call(key("Pod", "db-0"), "127.1.0.9", None, "log")},
    )
    assert (len(sandboxes.pod_uids(run.state)), sandboxes.pod_uids(after.state)) == (1, set())


def test_without_mounts_of_its_own_names_are_still_resolved():
    wrapper = [isolation.wrapper(["sh"])[0], "--user", "--map-root-user", "--net"]
    service = made("Service", "db", spec={"clusterIP": "10.96.3.3", "ports": [{"port": 1}]})
    binaries = replace(tools.servers(), controller_manager=None)
    code = """
assert "nameserver 127.0.0.1\\nsearch db.svc" not in open("/etc/resolv.conf").read()
socket.socket().connect_ex(("db.db.svc", 1))
"""
    with sandboxes.loaded([service], binaries=binaries, wrapper=wrapper) as (sandbox, _):
        run = finish(sandbox, python(code))
    assert run.calls == {Call(key("Service", "db"), "10.96.3.3", 1, "tcp")}
