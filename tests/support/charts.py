"""A chart of literal manifests, and a real Helm to install it."""

import json
import subprocess

from tests.support import cli, tools


class Chart:
    def __init__(self, plane, namespace, folder, helm):
        self.plane, self.namespace, self.folder, self.helm = plane, namespace, folder, helm
        (folder / "templates").mkdir()
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.0.0\n")

    def attempt(self, *args):
        command = [tools.path(self.helm), *map(str, args), "-n", self.namespace]
        home = {
            f"HELM_{name}_HOME": str(self.folder.parent) for name in ("CACHE", "CONFIG", "DATA")
        }
        return subprocess.run(command, env=self.plane.env | home, capture_output=True, text=True)

    def run(self, *args):
        done = self.attempt(*args)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def write(self, *manifests):
        text = "\n---\n".join(map(json.dumps, manifests))
        (self.folder / "templates/all.yaml").write_text(text)

    def render(self, *manifests, flags=()):
        self.write(*manifests)
        return self.run("template", "web", self.folder, *flags)

    def dry_run(self, *flags):
        return self.run("upgrade", "web", self.folder, "--dry-run=server", *flags)

    def install(self, *flags):
        self.run("upgrade", "--install", "web", self.folder, *flags)
        self.plane.settle(self.namespace)

    def refusal(self, *flags):
        """What Helm says as it fails to upgrade."""
        done = self.attempt("upgrade", "web", self.folder, *flags)
        assert done.returncode != 0
        return done.stderr

    def preview(self, rendered, *flags):
        flags = ("--kubeconfig", self.plane.kubeconfig, "-n", self.namespace, "-f", "-", *flags)
        return cli.answer("preview", *flags, stdin=rendered)
