"""A release of the widget operator on a plane of its own: rehearsed, and then really installed.

The real run shares no code with the sandbox. It is the operator's source on this machine, with
the account, arguments, variables and files that its Deployment has on the plane.
"""

import base64
import copy
import json
import shutil
import socket
from contextlib import contextmanager

from kubectl_rollsafe.sandbox.processes import Child
from tests.support import cli, widget_operator
from tests.support.plane import wait_for
from tests.support.releases import APPS, HOME, make
from tests.support.widget_operator import GROUP, MANAGER, webhooks
from tests.support.widgets import Widgets


class Installed(Widgets):
    """Installs the release, and the widgets that are named by keyword."""

    def __init__(self, plane, folder, release, /, **specs):
        self.plane, self.namespace, self.folder, self.env = plane, APPS, folder, {}
        for namespace in HOME, APPS:
            plane.namespace(namespace)
        for kind in "Certificate", "Issuer":
            plane.install_crd(group="cert-manager.io", kind=kind)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.apply(release)
        with self.really_running() as after:
            for name, spec in specs.items():
                plane.create(make(f"{GROUP}/v1", "Widget", name, APPS, spec=spec))
            after(2)
            wait_for(lambda: specs.keys() <= self.pods().keys(), "a pod for each widget")

    def apply(self, release):
        """This plane has no Service network, so the webhooks get a URL on loopback."""
        release = copy.deepcopy(release)
        for obj in release:
            conversion = obj.get("spec", {}).get("conversion", {}).get("webhook")
            for hook in filter(None, [*obj.get("webhooks", ()), conversion]):
                url = f"https://127.0.0.1:{self._port}{hook['clientConfig']['service']['path']}"
                hook["clientConfig"] = {"url": url}
                if "annotations" in obj["metadata"]:
                    hook["clientConfig"]["caBundle"] = _encoded(self.plane.authority.pem)
            if obj["kind"] == "Certificate":
                self.issue(obj["spec"]["secretName"])
        self.plane.kubectl("apply", "-f", cli.save(self.folder / "applied.json", *release))
        self.plane.kubectl("wait", "--for=condition=Established", f"crd/widgets.{GROUP}")
        self.plane.settle(HOME)

    def issue(self, name):
        """In place of cert-manager."""
        pair = map(_encoded, self.plane.authority.issue(MANAGER))
        data = dict(zip(("tls.crt", "tls.key"), pair, strict=True))
        secret = make("v1", "Secret", name, data=data)
        self.plane.request("POST", self.plane.path("Secret", HOME), secret)

    @contextmanager
    def really_running(self, own=None):
        """Yields a function that waits for that many more rounds. `own` is the image's /own."""
        pod = self.plane.get("Deployment", MANAGER, HOME)["spec"]["template"]["spec"]
        (container,), log, root = pod["containers"], self.folder / "log", self.folder / "root"
        shutil.rmtree(root, ignore_errors=True)
        _write(root / webhooks.OWN[1:], own or {})
        env = {each["name"]: self._value(each) for each in container["env"]}
        env |= {"FILES": str(root), "WEBHOOK_PORT": str(self._port), "KUBECONFIG": self._login()}
        self._mount(pod, root)
        log.write_text("")
        operator = Child([*widget_operator.COMMAND, *container["args"]], log, env)

        def finished():
            assert operator.exit_code() is None, operator.tail(20)
            if not (rounds := log.read_text().count(" done\n")):
                self._mount(pod, root)
            return rounds

        def after(rounds):
            goal = finished() + rounds
            wait_for(lambda: finished() >= goal, f"{rounds} rounds")
            self.plane.settle(APPS)

        try:
            after(1)
            yield after
        finally:
            operator.kill()
            self.plane.must("DELETE", self.plane.path("Lease", HOME))

    def store_default(self, name):
        """Saves the Widget with no edit, until the webhook is in force."""
        path = f"/apis/{GROUP}/v1/namespaces/{APPS}/widgets/{name}"
        wait_for(lambda: "tag" in self.plane.must("PATCH", path, {})["spec"], "the default")

    def _login(self):
        config = json.loads(self.plane.kubeconfig.read_text())
        request = self.plane.path("ServiceAccount", HOME, f"{MANAGER}/token")
        token = self.plane.must("POST", request, {"spec": {}})["status"]["token"]
        config["users"][0]["user"] = {"token": token}
        (self.folder / "operator.kubeconfig").write_text(json.dumps(config))
        return str(self.folder / "operator.kubeconfig")

    def _value(self, variable):
        source = variable.get("valueFrom", {})
        for kind, field in ("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef"):
            if field in source:
                return self._data(kind, source[field]["name"])[source[field]["key"]]
        return variable.get("value", HOME)

    def _mount(self, pod, root):
        volumes = {volume["name"]: volume for volume in pod.get("volumes", ())}
        for mount in pod["containers"][0].get("volumeMounts", ()):
            volume, folder = volumes[mount["name"]], root / mount["mountPath"][1:]
            if "configMap" in volume:
                _write(folder, self._data("ConfigMap", volume["configMap"]["name"]))
            elif "secret" in volume:
                _write(folder, self._data("Secret", volume["secret"]["secretName"]))

    def _data(self, kind, name):
        data = self.plane.request("GET", self.plane.path(kind, HOME, name))[1].get("data", {})
        is_encoded = kind == "Secret"
        return {k: base64.b64decode(v).decode() if is_encoded else v for k, v in data.items()}

    def shipped(self, release):
        return cli.save(self.folder / "release.json", *release)

    def rehearsed(self, *arguments, env=None):
        """The report is also in `self.plan`."""
        flags = ("-o", "json", "--settle", "2s", "--timeout", "2m")
        answer = cli.Answer(self.plane.rollsafe("rehearse", *flags, *arguments, env=env))
        self.plan.write_text(answer.stdout)
        return answer

    @property
    def plan(self):
        return self.folder / "plan.json"

    def snapshot(self, *flags):
        path = self.folder / "before.json"
        self.plane.kubectl("rollsafe", "snapshot", "-A", "--to", path, *flags)
        return path


def _write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / ".new").write_text(text)
        (folder / ".new").rename(folder / name)


def _encoded(data):
    return base64.b64encode(data).decode()
