"""Which Pod object a running operator is, and the spec by which it runs."""

import uuid

from kubectl_rollsafe.kube import addresses, objects, podspecs, wellknown
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.standins import statuses

TOKEN_PLACE = "/var/run/secrets/kubernetes.io/serviceaccount"
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}
_TOKEN_VOLUME = {
    "name": "sandbox-api-access",
    "projected": {
        "sources": [
            {"serviceAccountToken": {"path": "token"}},
            {"configMap": {"name": wellknown.ROOT_CA}},
            {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
        ]
    },
}
# By whether it is one of IPv6.
_NODE_ADDRESSES = {False: "198.19.0.1", True: "2001:2:0:1::1"}


def find(workload: Object, mirror: Mirror) -> Object | None:
    """A pod that the real controllers made for it, so that they have no cause to replace it.

    It must show the release's images, since operators read their own to use it in other pods.
    """
    wanted = _programs(podspecs.template(workload)["spec"])
    fitting = (
        pod
        for pod in mirror.of_kind(podspecs.POD, objects.namespace(workload))
        if podspecs.is_active(pod) and objects.dig(pod, "status", "podIP")
        if _is_of(pod, workload, mirror) or objects.name(pod) == _spare_name(workload)
        if all(each in _programs(pod["spec"]) for each in wanted)
    )
    return min(fitting, key=objects.name, default=None)


def spare(workload: Object) -> Object:
    """A pod that no controller claims, for a workload that has none, as when scaled to zero."""
    template = podspecs.template(workload)
    identity = {
        "name": _spare_name(workload),
        "namespace": objects.namespace(workload),
        "uid": str(uuid.uuid4()),
        "creationTimestamp": statuses.timestamp(),
    }
    spec = objects.without(template["spec"], "schedulingGates") | {"volumes": _volumes(workload)}
    metadata = (template.get("metadata") or {}) | identity
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def as_run(pod: Object, workload: Object, service_account: Object) -> Object:
    """The pod with the release's own spec: a copied one also has what other parties injected."""
    spec = objects.clone(podspecs.template(workload)["spec"])
    spec |= {k: pod["spec"][k] for k in ("nodeName", "hostname", "subdomain") if k in pod["spec"]}
    spec |= {"serviceAccountName": objects.name(service_account), "volumes": _volumes(workload)}
    field = "automountServiceAccountToken"
    if spec.get(field, service_account.get(field, True)):
        spec["volumes"].append(_TOKEN_VOLUME)
        for container in podspecs.containers(spec):
            mounts = container.setdefault("volumeMounts", [])
            if all(mount["mountPath"].rstrip("/") != TOKEN_PLACE for mount in mounts):
                mounts.append({"name": _TOKEN_VOLUME["name"], "mountPath": TOKEN_PLACE})
    hosts = [_NODE_ADDRESSES[":" in address] for address in addresses.of(pod)]
    node = {"hostIP": hosts[0], "hostIPs": [{"ip": host} for host in hosts]}
    return {**pod, "spec": spec, "status": node | pod["status"]}


def _volumes(workload: Object) -> list[Object]:
    claims = workload["spec"].get("volumeClaimTemplates") or ()
    own = podspecs.template(workload)["spec"].get("volumes") or ()
    return [*own, *({"name": objects.name(claim), "emptyDir": {}} for claim in claims)]


def _programs(spec: Object) -> list[list[object]]:
    fields = ("name", "image", "command", "args")
    return [[container.get(field) for field in fields] for container in podspecs.containers(spec)]


def _is_of(obj: Object, workload: Object, mirror: Mirror) -> bool:
    owner = objects.owner_reference(obj) or {}
    if owner.get("kind") == "ReplicaSet":
        replica_set = mirror.get(Key("apps", "ReplicaSet", objects.namespace(obj), owner["name"]))
        owner = objects.owner_reference(replica_set or {}) or {}
    return owner.get("uid") == objects.uid(workload)


def _spare_name(workload: Object) -> str:
    return f"{objects.name(workload)}-sandbox"
