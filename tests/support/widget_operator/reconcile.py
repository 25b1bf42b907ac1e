"""The steps from which each version of the operator is made."""

import os
import time
from dataclasses import replace

from . import GROUP, STAMP, lookout, podsets, renders, settings
from .api import MERGE, path


class Widget:
    """A Widget during one round. `memory` lasts as long as the process."""

    def __init__(self, api, resource, changes, memory):
        self.api, self.resource, self.changes, self.memory = api, resource, changes, memory
        self.name, self.namespace = resource["metadata"]["name"], resource["metadata"]["namespace"]
        self.spec, self.kind = resource["spec"], resource["spec"]["kind"]
        self.created = False

    def call(self, method, kind, name=None, *body):
        return self.api.call(method, path(kind, self.namespace, name), *body)

    def live(self):
        return self.call("GET", self.kind, self.name)[1]

    def pods(self):
        query = f"{path('Pod', self.namespace)}?labelSelector=widget%3D{self.name}"
        pods = self.api.call("GET", query)[1]["items"]
        return [pod for pod in pods if pod["status"]["phase"] == "Running"]

    def change(self, **changes):
        self.changes = replace(self.changes, **changes)

    def render(self):
        return renders.workload(self.resource, self.changes)

    def keep(self, update=True, ready=True, roll=True):
        """The usual pass. Without `update`, it only makes a workload that is missing.

        Returns the status of the workload's update, if there was one.
        """
        self._read_inputs()
        self._upsert(renders.config_map(self.resource, self.changes))
        if self.spec.get("gadget"):
            gadget = renders.head(self.resource, f"{GROUP}/v1", "Gadget")
            gadget["metadata"]["name"] += "-gadget"
            self._upsert({**gadget, "spec": {"kind": "Deployment"}}, update=False)
        if self.kind == "PodSet":
            podsets.start(self.namespace)
        # Whatever else was missing, `created` is about the workload.
        self.created = False
        if self.kind == "Pod":
            code = self.keep_pod(self.render(), update)
        else:
            code = self._upsert(self.render(), update, lazily=self.spec.get("lazy"))
        if self.kind == "PodSet" and update and roll:
            self._roll_pod_set()
        self.set_ready(ready)
        return code

    def keep_pod(self, pod, update):
        code, live = self.call("GET", "Pod", self.name)
        if code == 404:
            self.created = self.call("POST", "Pod", None, pod)[0] == 201
        elif update and _is_outdated(live, pod):
            self.call("DELETE", "Pod", self.name)

    def stamp(self):
        patch = {"spec": {"template": {"metadata": {"annotations": {STAMP: "once"}}}}}
        self.call("PATCH", self.kind, self.name, patch, MERGE)

    def is_stamped(self):
        return STAMP in self.live()["spec"]["template"]["metadata"].get("annotations", {})

    @property
    def wait(self):
        return self.spec["after"] * float(os.environ.get("TIME_SCALE", "1"))

    def is_due(self):
        return time.monotonic() >= self.memory["started"] + self.wait

    def did(self, step):
        return step in self.resource.get("status", {}).get("done", [])

    def once(self, step):
        """True only the first time. That is noted on the Widget, so it holds after a restart."""
        if self.did(step):
            return False
        self.set_status(done=[*self.resource.get("status", {}).get("done", []), step])
        return True

    def set_ready(self, ready):
        self.set_status(conditions=[{"type": "Ready", "status": str(ready)}])

    def set_status(self, **fields):
        status = self.resource.setdefault("status", {})
        if not fields.items() <= status.items():
            self.call(
                "PATCH", self.resource["kind"], f"{self.name}/status", {"status": fields}, MERGE
            )
            status |= fields

    def _read_inputs(self):
        if secret := self.spec.get("secret"):
            checksum = renders.digest(self.call("GET", "Secret", secret)[1].get("data"))
            self.change(annotations={**self.changes.annotations, "checksum": checksum})
        if label := self.spec.get("hostsFrom"):
            found = self.api.call("GET", f"{path('ConfigMap')}?labelSelector=hosts%3D{label}")[1]
            self.change(hosts=tuple(item["metadata"]["name"] for item in found["items"]))
        if namespace := self.spec.get("tagFrom"):
            self.read_tag(namespace)
        if tag := settings.tag(self.spec):
            self.change(tag=tag)
        if self.spec.get("look"):
            lookout.report(self)

    def read_tag(self, namespace):
        """Goes on silently if the ConfigMap is missing."""
        code, settings = self.api.call("GET", path("ConfigMap", namespace, "settings"))
        if code == 200:
            self.change(tag=settings["data"]["tag"])

    def _upsert(self, obj, update=True, lazily=False):
        """A full update once for each render. A lazy one trusts the record on the live object."""
        kind, name, digest = obj["kind"], obj["metadata"]["name"], renders.digest(obj)
        code, live = self.call("GET", kind, name)
        if code == 404:
            self.created = self.call("POST", kind, None, obj)[0] == 201
            return None
        is_current = lazily and renders.record(live) == renders.record(obj)
        if not update or is_current or self.memory.get(kind) == digest:
            return None
        if template := obj.get("spec", {}).get("template"):
            stamps = live["spec"]["template"]["metadata"].get("annotations", {})
            template["metadata"]["annotations"] = stamps | template["metadata"]["annotations"]
        if kind == "PodSet":
            obj["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        code, _ = self.call("PUT", kind, name, obj)
        if code != 409:
            self.memory[kind] = digest
        return code

    def _roll_pod_set(self):
        (wanted,) = self.render()["spec"]["pods"]
        for pod in self.pods():
            if _is_outdated(pod, wanted):
                self.call("DELETE", "Pod", pod["metadata"]["name"])


def _is_outdated(pod, wanted):
    labelled = wanted["metadata"]["labels"].items() <= pod["metadata"]["labels"].items()
    return not labelled or renders.record(pod) != renders.record(wanted)
