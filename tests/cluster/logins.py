"""Kubeconfigs for the test's control plane, and whom kubectl and our client become with them."""

import base64
import json
import os
import sys

from kubectl_rollsafe.cluster import api, kubeconfig

_REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def encoded(data):
    return base64.b64encode(data).decode()


def config(cluster, user, name="test", **context):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }


def identity(client):
    review = client.request("POST", _REVIEWS, query={"dryRun": "All"}, body=_REVIEW)
    return review["status"]["userInfo"]


class Logins:
    def __init__(self, plane, namespace, folder, monkeypatch):
        self.plane, self.namespace, self.folder = plane, namespace, folder
        self._monkeypatch = monkeypatch
        own = json.loads(plane.kubeconfig.read_text())
        self.admin = own["users"][0]["user"]
        entry = kubeconfig.load(kubeconfig.Options(plane.kubeconfig)).cluster
        self.authority = entry.pem("certificate-authority")
        self.cluster = {"server": plane.url, "certificate-authority-data": encoded(self.authority)}

    def token(self, name):
        """A real token, of a service account with this name."""
        accounts = f"/api/v1/namespaces/{self.namespace}/serviceaccounts"
        self.plane.request("POST", accounts, {"metadata": {"name": name}})
        return self.plane.must("POST", f"{accounts}/{name}/token", {"spec": {}})["status"]["token"]

    def use(self, user, **cluster):
        merged = {k: v for k, v in {**self.cluster, **cluster}.items() if v is not None}
        return self.use_files(config(merged, user))[0]

    def use_files(self, *configs):
        paths = [self.folder / f"config-{index}" for index in range(len(configs))]
        for path, content in zip(paths, configs, strict=True):
            if content is not None:
                path.write_text(content if isinstance(content, str) else json.dumps(content))
        self._monkeypatch.setenv("KUBECONFIG", ":".join(map(str, paths)))
        return paths

    def plugin(self, *statuses, code="", **settings):
        """An exec entry. Each run answers with the next status, and is recorded in `runs()`."""
        script = self.folder / "plugin"
        script.write_text(
            f"#!{sys.executable} -SE\n"
            "import json, os, sys\n"
            "info = json.loads(os.environ['KUBERNETES_EXEC_INFO'])\n"
            "run = [info, sys.argv[1:], os.getcwd(), os.environ.get('GREETING')]\n"
            f"log = {str(self.folder / 'runs')!r}\n"
            "print(json.dumps(run), file=open(log, 'a'))\n"
            f"{code}\n"
            f"status = {statuses!r}[:len(open(log).readlines())][-1]\n"
            "print(json.dumps({**info, 'status': status}))\n"
        )
        script.chmod(0o700)
        version = "client.authentication.k8s.io/v1"
        entry = {"apiVersion": version, "command": "./plugin", "interactiveMode": "Never"}
        return {"exec": entry | settings}

    def runs(self):
        log = self.folder / "runs"
        return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []

    def kubectl(self, *args):
        return self.plane.kubectl(*args, check=False, env={"KUBECONFIG": os.environ["KUBECONFIG"]})

    def ours(self, **options):
        with api.connect(kubeconfig.Options(**options)) as client:
            return identity(client)

    def agreed(self, *flags, **options):
        """The last part of the user name, which has to be the same for kubectl as for us."""
        done = self.kubectl("auth", "whoami", "-o", "json", *flags)
        assert done.returncode == 0, done.stderr
        ours = self.ours(**options)
        assert ours == json.loads(done.stdout)["status"]["userInfo"]
        return ours["username"].rpartition(":")[2]
