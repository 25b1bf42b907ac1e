import pytest

from tests.support import cli


class Backfill:
    """Runs the command in this process against the control plane, with one undo file."""

    def __init__(self, plane, namespace, folder):
        self.plane, self.namespace, self.folder = plane, namespace, folder
        self.undo_file = folder / "undo.json"
        self.connection = ("--kubeconfig", plane.kubeconfig, "-n", namespace)

    def create(self, *manifests):
        for manifest in manifests:
            path = self.plane.path(manifest["kind"], self.namespace)
            self.plane.must("POST", f"{path}?fieldManager=kubectl-create", manifest)
        return cli.save(self.folder / "manifests.json", *manifests)

    def plan(self, *flags):
        return cli.answer("backfill", *self.connection, *flags)

    def apply(self, path, *flags):
        return self.plan("-f", path, "--apply", "--undo-file", self.undo_file, *flags)

    def undo(self, *flags):
        return self.plan("--undo", self.undo_file, "--apply", *flags)

    def writes(self):
        return [
            event
            for event in self.plane.audit()
            if "fieldManager=kubectl-rollsafe" in event["requestURI"]
            and "dryRun" not in event["requestURI"]
            and event["objectRef"].get("namespace") == self.namespace
        ]


@pytest.fixture
def backfill(plane, namespace, tmp_path):
    return Backfill(plane, namespace, tmp_path)
