"""A chart of literal manifests, and a real Helm to install it."""

import json
import subprocess

from tests.support import cli, tools


class Chart:
    def __init__(self, plane, namespace, folder, helm):
        self.plane, self.namespace, self.folder, self.helm = plane, namespace, folder, helm
        (folder / "templates").mkdir()
        (folder / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.0.0\n")

    def run(self, *args):
        command = [tools.path(self.helm), *map(str, args), "-n", self.namespace]
        home = {
            f"HELM_{name}_HOME": str(self.folder.parent) for name in ("CACHE", "CONFIG", "DATA")
        }
        done = subprocess.run(command, env=self.plane.env | home, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def render(self, *manifests):
        text = "\n---\n".join(map(json.dumps, manifests))
        (self.folder / "templates/all.yaml").write_text(text)
        return self.run("template", "web", self.folder)

    def install(self):
        self.run("upgrade", "--install", "web", self.folder)
        self.plane.settle(self.namespace)

    def preview(self, rendered, *flags):
        flags = ("-n", self.namespace, "-f", "-", "-o", "json", *flags)
        return cli.Answer(self.plane.rollsafe("preview", *flags, stdin=rendered))
