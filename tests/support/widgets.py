"""Widgets on a test plane, and their operator: for real, or in a rehearsal."""

import sys
from contextlib import contextmanager

from kubectl_rollsafe.sandbox.processes import Child
from tests.support import widget_operator
from tests.support.cli import Answer
from tests.support.plane import wait_for

DEPLOYMENT = {"kind": "Deployment"}
STATEFUL_SET = {"kind": "StatefulSet"}
ON_DELETE = {"kind": "StatefulSet", "onDelete": True}
POD = {"kind": "Pod"}


class Widgets:
    """Installs the widgets, named by keyword, under version v1."""

    def __init__(self, plane, namespace, folder, /, **specs):
        self.plane, self.namespace, self.folder = plane, namespace, folder
        plane.install_crd(group=widget_operator.GROUP, kind="Widget")
        for name, spec in specs.items():
            types = {"apiVersion": f"{widget_operator.GROUP}/v1", "kind": "Widget"}
            plane.create({**types, "metadata": {"name": name}, "spec": spec}, namespace)
        self.upgrade("v1", rounds=1)

    def command(self, version):
        return [sys.executable, widget_operator.__file__, version, self.namespace]

    @contextmanager
    def running(self, version):
        log = self.folder / "operator.log"
        log.write_text("")
        env = {"KUBECONFIG": str(self.plane.kubeconfig), "TMPDIR": str(self.folder)}
        operator = Child(self.command(version), log, env)

        def after(rounds):
            done = f"round {rounds - 1} done"
            wait_for(lambda: done in log.read_text() or operator.exit_code(), done)

        try:
            yield after
        finally:
            operator.kill()
        self.plane.settle(self.namespace)

    def upgrade(self, version, rounds=5):
        with self.running(version) as after:
            after(rounds)

    def pods(self):
        """The uids of each widget's pods."""
        found = {}
        for pod in self.plane.list("Pod", self.namespace):
            found.setdefault(pod["metadata"]["labels"].get("widget"), set()).add(
                pod["metadata"]["uid"]
            )
        return found

    def replaced_since(self, before):
        now = self.pods()
        return {name: len(uids - now.get(name, set())) for name, uids in before.items()}

    def rehearse(self, version, *flags):
        scope = () if "--live" in flags else ("-n", self.namespace)
        usual = ("--settle", "1.5s", "--timeout", "1m", "-o", "json")
        arguments = (*scope, *usual, *flags, "--", *self.command(version))
        return Answer(self.plane.rollsafe("rehearse", *arguments))

    def snapshot(self, *flags):
        path = self.folder / "before.json"
        done = self.plane.rollsafe("snapshot", "-n", self.namespace, "--to", path, *flags)
        assert done.returncode == 0, done.stderr
        return path

    def verify(self, snapshot, *flags):
        return Answer(self.plane.rollsafe("verify", snapshot, "-o", "json", *flags))
