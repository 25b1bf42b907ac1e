"""Stands in for the StatefulSet controller, whose pods and revisions operators watch closely."""

import threading
from collections.abc import Iterable

from kubectl_rollsafe.kube import objects, revisions, wellknown
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import standin
from kubectl_rollsafe.sandbox.session import Session


class Controller:
    def __init__(self, api: Session, copy: Iterable[Object]) -> None:
        self._api = api
        self._copied = {objects.key(o): o for o in copy if o["kind"] == "StatefulSet"}
        self._lock = threading.Lock()

    def sync(self, namespace: str, name: str) -> None:
        with self._lock:
            path = f"/apis/apps/v1/namespaces/{namespace}/statefulsets/{name}"
            code, statefulset = self._api.request("GET", path)
            if code == 200:
                self._sync(statefulset)

    def _sync(self, statefulset: Object) -> None:
        spec, revision = statefulset["spec"], self._revision(statefulset)
        start = objects.dig(spec, "ordinals", "start") or 0
        ordinals = range(start, start + spec["replicas"])
        strategy = spec["updateStrategy"]
        partition = objects.dig(strategy, "rollingUpdate", "partition") or 0
        rolling = () if strategy["type"] == "OnDelete" else ordinals[partition:]
        pods = f"/api/v1/namespaces/{objects.namespace(statefulset)}/pods"
        known = objects.dig(statefulset, "status", "replicas") or 0
        updated = 0
        for ordinal in range(start, start + max(known, len(ordinals))):
            path = f"{pods}/{objects.name(statefulset)}-{ordinal}"
            code, pod = self._api.request("GET", path)
            is_current = (
                code == 200 and objects.labels(pod).get(wellknown.REVISION_HASH) == revision
            )
            if code == 200 and (ordinal not in ordinals or (ordinal in rolling and not is_current)):
                self._api.request("DELETE", path, {"gracePeriodSeconds": 0})
                code = 404
            if code == 404 and ordinal in ordinals:
                self._api.request("POST", pods, _pod(statefulset, ordinal, revision))
                is_current = True
            updated += is_current and ordinal in ordinals
        status: Object = dict.fromkeys(
            ("replicas", "readyReplicas", "availableReplicas"), len(ordinals)
        )
        status |= {"updateRevision": revision, "updatedReplicas": updated}
        if updated == len(ordinals):
            status |= {"currentRevision": revision, "currentReplicas": updated}
        else:
            status["currentReplicas"] = len(ordinals) - updated
        standin.report(self._api, statefulset, status)

    def _revision(self, statefulset: Object) -> str:
        """The name of the revision that holds its template, which is stored if it is new."""
        template = revisions.template(statefulset)
        data = {"spec": {"template": {**template, "$patch": "replace"}}}
        root = f"/apis/apps/v1/namespaces/{objects.namespace(statefulset)}/controllerrevisions"
        original = self._copied.get(objects.key(statefulset), {})
        # The cluster's controller may be of a version that hashes differently.
        if objects.same(template, revisions.template(original)) and (
            known := objects.dig(original, "status", "updateRevision")
        ):
            return str(known)
        name = revisions.statefulset_name(statefulset)
        metadata = {
            "name": name,
            "labels": objects.labels(template),
            "ownerReferences": [_owner(statefulset)],
        }
        number = statefulset["metadata"]["generation"]
        self._api.request("POST", root, {"metadata": metadata, "data": data, "revision": number})
        return name


def _owner(statefulset: Object) -> Object:
    identity = {"name": objects.name(statefulset), "uid": objects.uid(statefulset)}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "controller": True, **identity}


def _pod(statefulset: Object, ordinal: int, revision: str) -> Object:
    spec, template = statefulset["spec"], revisions.template(statefulset)
    name = f"{objects.name(statefulset)}-{ordinal}"
    claims = [objects.name(claim) for claim in spec.get("volumeClaimTemplates") or ()]
    volumes = [{"name": c, "persistentVolumeClaim": {"claimName": f"{c}-{name}"}} for c in claims]
    volumes += [v for v in template["spec"].get("volumes") or () if v["name"] not in claims]
    identity = {"hostname": name, "subdomain": spec.get("serviceName"), "volumes": volumes}
    labels = {
        wellknown.REVISION_HASH: revision,
        "statefulset.kubernetes.io/pod-name": name,
        "apps.kubernetes.io/pod-index": str(ordinal),
    }
    return {
        "metadata": {
            "name": name,
            "generateName": f"{objects.name(statefulset)}-",
            "labels": objects.labels(template) | labels,
            "annotations": objects.annotations(template),
            "ownerReferences": [_owner(statefulset)],
        },
        "spec": template["spec"] | identity,
    }
