"""examples/runbook.sh on a real control plane, under the roles in examples/rbac."""

import json
import re
import shlex
import subprocess

import pytest

from tests.support import cli, roles, schema, widget_operator, widgets

IMAGE = "spec.template.spec.containers[name=app].image"
PROFILE = f"""
apiVersion: rollsafe/v1
kind: Profile
name: widgets
match: [{{owner: Widget.{widget_operator.GROUP}}}]
write: replace
kinds:
  Pod:
    compare: intent
    annotation: {widget_operator.RENDERED}
    write: recreate
"""
# The shipped settings, with what a user would replace. The "installed" operator is a file that
# names its version, and resuming runs it until it has reconciled a few times.
SETTINGS = """
source {examples}/runbook-settings.sh
NAMESPACE={namespace} PROFILE=profile.yaml ACCEPT=accept.yaml WORK=work WATCH=1s
READ_CONTEXT=read DRY_RUN_CONTEXT=dry-run BACKFILL_CONTEXT=backfill
REHEARSE_NEW=(--settle 1s -- {operator} assorted {namespace})
REHEARSE_OLD=(--settle 1s -- {operator} legacy {namespace})
pause_operator() {{ echo pause >> done; }}
install_new_version() {{ echo assorted >> done; }}
install_old_version() {{ echo legacy >> done; }}
resume_operator() {{
  grep -q 'round 3 done' <(KUBECONFIG={admin} {operator} "$(tail -1 done)" {namespace} 2> log)
  kubectl --kubeconfig {admin} -n {namespace} rollout status deployment/web
}}
"""


@pytest.fixture
def kubeconfig(plane, namespace, tmp_path):
    with roles.bound(plane, namespace, tmp_path / "kubeconfig") as path:
        yield path


@pytest.fixture
def runbook(plane, namespace, tmp_path, kubeconfig):
    (tmp_path / "profile.yaml").write_text(PROFILE)
    (tmp_path / "settings.sh").write_text(
        SETTINGS.format(
            examples=shlex.quote(str(cli.EXAMPLES)),
            namespace=namespace,
            operator=shlex.join(widget_operator.COMMAND),
            admin=plane.kubeconfig,
        )
    )

    def run(*steps, approved=()):
        accept = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": approved}
        (tmp_path / "accept.yaml").write_text(json.dumps(accept))
        done = subprocess.run(
            [cli.EXAMPLES / "runbook.sh", "settings.sh", *steps],
            cwd=tmp_path,
            env={**plane.env, "KUBECONFIG": str(kubeconfig)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(done.stdout)
        return done.returncode, re.findall("^=== (.*)", done.stdout, re.MULTILINE), done.stdout

    return run


def real_writes(plane, namespace):
    """By the three users of the example roles."""
    return [
        (event["user"]["username"], event["verb"], event["objectRef"].get("name"))
        for event in plane.audit()
        if event["user"].get("username") in ("read", "dry-run", "backfill")
        and event.get("objectRef", {}).get("namespace") == namespace
        and event["verb"] not in ("get", "list")
        and "dryRun=All" not in event["requestURI"]
        and event["objectRef"].get("name") != "probe"
    ]


def test_from_snapshot_to_rollback(plane, namespace, tmp_path, runbook):
    """The new version brings web a new image, and expects a record that the pod shell lacks."""
    web = widgets.DEPLOYMENT | {"next": "image"}
    shell = widgets.POD | {"next": "v1", "lastApplied": True}
    installed = widgets.Widgets(plane, namespace, tmp_path, web=web, shell=shell)
    plane.kubectl("annotate", "-n", namespace, "pod/shell", f"{widget_operator.RENDERED}-")
    before = installed.pods()
    approved = [{"object": "deployment/web", "namespace": namespace, "paths": [IMAGE]}]

    code, steps, _ = runbook(approved=approved)

    mending = ["rehearse", "backfill", "snapshot", "rehearse"]
    assert steps == ["snapshot", "inspect", *mending, "gate", "pause", "upgrade", "verify"]
    assert code == 0
    plane.settle(namespace)
    assert installed.replaced_since(before) == {"web": 2, "shell": 0}
    assert real_writes(plane, namespace) == [("backfill", "patch", "shell")]
    rehearsal = json.loads((tmp_path / "work" / "rehearsal.json").read_text())
    assert not schema.problems(rehearsal)
    assert [item["name"] for item in rehearsal["items"] if item["accepted"]] == ["web"]
    assert runbook("snapshot")[0] == 2, "the snapshot from before the upgrade must be kept"

    upgraded = installed.pods()
    code, _, said = runbook("rehearse_rollback", "rollback", "undo_backfill")

    assert code == 0
    assert len(re.findall(r"deployment/web .* restart +2/2 +image changed", said)) == 2
    plane.settle(namespace)
    assert installed.replaced_since(upgraded) == {"web": 2, "shell": 0}
    assert not plane.get("pod", "shell", namespace)["metadata"].get("annotations")
    assert (tmp_path / "done").read_text().split() == ["pause", "assorted", "pause", "legacy"]


def test_a_restart_that_nobody_approved_stops_it(plane, namespace, tmp_path, runbook):
    widgets.Widgets(plane, namespace, tmp_path, web=widgets.DEPLOYMENT | {"next": "reorder"})
    approved = [{"object": "deployment/web", "namespace": namespace, "paths": [IMAGE]}]

    code, steps, said = runbook(approved=approved)

    assert (code, steps) == (1, ["snapshot", "inspect", "rehearse", "gate"])
    assert "no approval covers spec.template.spec.volumes" in said
    assert [runbook(step)[0] for step in ("pause", "upgrade", "upgrad")] == [2, 2, 2]
    assert not (tmp_path / "done").exists()
    assert real_writes(plane, namespace) == []


def test_the_roles_allow_no_more_than_they_say(plane, namespace, tmp_path, kubeconfig):
    widgets.Widgets(plane, namespace, tmp_path, web=widgets.DEPLOYMENT)
    label = ("label", "--overwrite", "deployment/web", "a=b")
    status = (
        "patch",
        "widget/web",
        "--subresource=status",
        "--type=merge",
        '-p={"status":{"a":1}}',
    )
    create = ("run", "another", "--image=app")

    def refusal(context, *words):
        flags = ("--context", context, "-n", namespace)
        return plane.kubectl(*words, *flags, check=False, env={"KUBECONFIG": kubeconfig}).stderr

    for write in label, status, create:
        assert 'User "read" cannot' in refusal("read", *write, "--dry-run=server")
        assert refusal("dry-run", *write, "--dry-run=server") == ""
        assert "may only dry-run" in refusal("dry-run", *write)
    assert refusal("backfill", *label) == refusal("backfill", *status) == ""
    assert 'User "backfill" cannot' in refusal("backfill", *create)
