"""A small operator, in several versions: `python widget_operator.py VERSION NAMESPACE`.

For each Widget it keeps a ConfigMap and a workload of the kind that the Widget names. It needs
only the standard library and the JSON kubeconfig that a test plane or a sandbox writes.

    v1         the installed version
    legacy     the one before it, which keeps no record on a bare pod and never replaces one
    reorder    lists the same volumes in another order
    flap       stamps each render with a counter
    image      runs a new image; a bare pod has to be deleted for that
    gated      renders that image too, but never finds the moment to delete a pod
    late       renders that image too, but updates a workload only once it has created it
    churn      deletes every pod that it finds running
    evict      evicts each pod once
    selector   changes the selector, which the server refuses
    remake     does the same, and answers the refusal by deleting the workload
    config     drops a section of the config file
    patch      adds a label to the template with a strategic merge patch
    assorted   treats each Widget as the version in its `spec.next` would
    idle       reads the Widgets and does nothing
    crash      fails at once
    die        fails after its first reconcile
"""

import base64
import hashlib
import http.client
import itertools
import json
import os
import ssl
import sys
import time
from pathlib import Path

GROUP = "widgets.example.com"
RENDERED = f"{GROUP}/rendered"


class Operator:
    def __init__(self, version, namespace):
        self.release, self.version, self.namespace = version, version, namespace
        self.stamps = itertools.count(time.time_ns())
        self.sent = {}
        config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self.connection = http.client.HTTPSConnection(
            cluster["server"].removeprefix("https://"),
            context=ssl.create_default_context(cadata=authority),
        )

    def call(self, method, kind, name="", body=None, content_type="application/json"):
        roots = {"Widget": f"/apis/{GROUP}/v1", "Deployment": "/apis/apps/v1"}
        root = roots.get("Deployment" if kind == "StatefulSet" else kind, "/api/v1")
        path = f"{root}/namespaces/{self.namespace}/{kind.lower()}s/{name}".rstrip("/")
        headers = {**self.headers, "Content-Type": content_type, "User-Agent": "widget-operator"}
        self.connection.request(method, path, body and json.dumps(body), headers)
        response = self.connection.getresponse()
        return response.status, json.loads(response.read())

    def run(self):
        for round_number in itertools.count():
            code, widgets = self.call("GET", "Widget")
            if code != 200:
                sys.exit(f"cannot list widgets: {code}")
            print(f"reconciling {len(widgets['items'])} widgets", flush=True)
            for widget in widgets["items"] if self.release != "idle" else ():
                self.reconcile(widget)
            if self.version == "die":
                sys.exit("panic: out of widgets")
            print(f"round {round_number} done", flush=True)
            time.sleep(0.05)

    def reconcile(self, widget):
        self.version = widget["spec"]["next"] if self.release == "assorted" else self.release
        sections = "listen: 80\n" if self.version == "config" else "listen: 80\nhosts: [a, b]\n"
        self.upsert({**self.head(widget, "v1", "ConfigMap"), "data": {"config.yaml": sections}})
        if widget["spec"]["kind"] == "Pod":
            self.keep_pod(widget)
        elif self.version == "patch":
            labels = {"spec": {"template": {"metadata": {"labels": {"tier": "gold"}}}}}
            strategic = "application/strategic-merge-patch+json"
            self.call(
                "PATCH", widget["spec"]["kind"], widget["metadata"]["name"], labels, strategic
            )
        else:
            self.upsert(self.workload(widget), lazily=widget["spec"].get("lazy"))
        if self.version in ("churn", "evict"):
            self.remove_pods(widget)

    def head(self, widget, api_version, kind):
        name, uid = widget["metadata"]["name"], widget["metadata"]["uid"]
        owner = {"apiVersion": f"{GROUP}/v1", "kind": "Widget", "name": name, "uid": uid}
        metadata = {"name": name, "ownerReferences": [{**owner, "controller": True}]}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata}

    def template(self, widget):
        name = widget["metadata"]["name"]
        volumes = [
            {"name": "config", "configMap": {"name": name}},
            {"name": "data", "emptyDir": {}},
        ]
        tag = "2" if self.version in ("image", "gated", "late") else os.environ.get("TAG", "1")
        labels = {"widget": name} | ({"v": "2"} if self.version in ("selector", "remake") else {})
        annotations = {"stamp": str(next(self.stamps))} if self.version == "flap" else {}
        if secret := widget["spec"].get("secret"):
            data = json.dumps(self.call("GET", "Secret", secret)[1].get("data"))
            annotations["checksum"] = hashlib.sha256(data.encode()).hexdigest()
        return {
            "metadata": {"labels": labels, "annotations": annotations},
            "spec": {
                "containers": [{"name": "app", "image": f"widget:{tag}", "resources": {}}],
                "volumes": volumes[::-1] if self.version == "reorder" else volumes,
            },
        }

    def workload(self, widget):
        template = self.template(widget)
        spec = {"replicas": 2, "selector": {"matchLabels": template["metadata"]["labels"]}}
        if widget["spec"].get("onDelete"):
            spec["updateStrategy"] = {"type": "OnDelete"}
        head = self.head(widget, "apps/v1", widget["spec"]["kind"])
        return {**head, "spec": {**spec, "template": template}}

    def upsert(self, obj, lazily=False):
        """A full update once for each render. A lazy one trusts a record on the live object."""
        kind, name = obj["kind"], obj["metadata"]["name"]
        record, created = _digest(obj), Path(os.environ["TMPDIR"], f"{kind}-{name}")
        obj["metadata"]["annotations"] = {RENDERED: record}
        code, live = self.call("GET", kind, name)
        if code == 404:
            self.call("POST", kind, body=obj)
            created.touch()
            return
        if self.sent.get((kind, name)) == record or (lazily and _record(live) == record):
            return
        if self.version == "gated" or (self.version == "late" and not created.exists()):
            return
        code, _ = self.call("PUT", kind, name, obj)
        if code == 422 and self.version == "remake":
            self.call("DELETE", kind, name)
        elif code != 409:
            self.sent[kind, name] = record

    def keep_pod(self, widget):
        pod, template = self.head(widget, "v1", "Pod"), self.template(widget)
        pod["metadata"] |= template["metadata"]
        pod["spec"] = {**template["spec"], "restartPolicy": "Never"}
        record = _as_go_records(pod) if widget["spec"].get("lastApplied") else _digest(template)
        if self.version != "legacy":
            pod["metadata"]["annotations"][RENDERED] = record
        code, live = self.call("GET", "Pod", pod["metadata"]["name"])
        if code == 404:
            self.call("POST", "Pod", body=pod)
        elif self.version not in ("gated", "legacy") and _record(live) != record:
            self.call("DELETE", "Pod", pod["metadata"]["name"])

    def remove_pods(self, widget):
        for pod in self.call("GET", "Pod")[1]["items"]:
            name = pod["metadata"]["name"]
            ours = pod["metadata"]["labels"].get("widget") == widget["metadata"]["name"]
            if not ours or pod["status"]["phase"] != "Running":
                continue
            if self.version == "churn":
                self.call("DELETE", "Pod", name)
            elif name not in widget.get("status", {}).setdefault("evicted", []):
                eviction = {
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": name},
                }
                if self.call("POST", "Pod", f"{name}/eviction", eviction)[0] == 201:
                    done = {"evicted": [*widget.get("status", {}).get("evicted", []), name]}
                    status = f"{widget['metadata']['name']}/status"
                    merge = "application/merge-patch+json"
                    widget = self.call("PATCH", "Widget", status, {"status": done}, merge)[1]


def _record(obj):
    return obj["metadata"].get("annotations", {}).get(RENDERED)


def _as_go_records(pod):
    metadata = {key: value for key, value in pod["metadata"].items() if value}
    return json.dumps({**pod, "metadata": metadata, "status": {}})


def _digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


if __name__ == "__main__":
    if sys.argv[1] == "crash":
        sys.exit("fatal: no licence for widgets")
    Operator(*sys.argv[1:]).run()
