"""Brings up a control plane that holds a copy, with the controllers that leave a copy alone."""

import json
from collections.abc import Sequence

from kubectl_rollsafe.kube import addresses, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.plane import garbage
from kubectl_rollsafe.sandbox.plane.controlplane import CONTROLLERS, ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.record import auditlog, waiting

# The others act on the time that has passed since the copy was taken, or on what is missing
# here: kubelets, metrics and volumes.
CONTROLLER_NAMES = (
    "deployment",
    "replicaset",
    "replicationcontroller",
    "statefulset",
    "daemonset",
    "garbagecollector",
    "serviceaccount",
    "namespace",
    "endpoint",
    "endpointslice",
    "root-ca-cert-publisher",
    "clusterrole-aggregation",
    "pvc-protection",
    "disruption",
)
# Where the API server sends a release's webhook calls. Abstract, so no pod's network has it.
TUNNEL = "@rollsafe-cluster"
# Objects are changed in etcd behind the server's back, and that must be seen at once.
_NO_CACHE = "--watch-cache=false"
# These wait for controllers that do not run.
_PLUGINS_OFF = "--disable-admission-plugins=ResourceQuota,StorageObjectInUseProtection"
_DUAL_STACK = "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112"
_OBSERVED = ("status", "observedGeneration")
# Judgments: from this many objects on, the servers' memory matters more than their time.
_LARGE_COPY = 3000
_LARGE_COPY_GARBAGE_PERCENT = 75


def serve(plane: ControlPlane, store: Etcd, copy: Copy) -> None:
    """Starts etcd and the API server, and returns when the controllers may safely start."""
    minor, has_controllers = plane.binaries.minor, bool(plane.binaries.controller_manager)
    flags = [
        _NO_CACHE,
        _PLUGINS_OFF,
        _way_to_pods(plane),
        *([_DUAL_STACK] if _has_ipv6(copy.objects) else []),
    ]
    store.keep_versions(copy.objects)
    if len(copy.objects) > _LARGE_COPY:
        plane.garbage_percent = _LARGE_COPY_GARBAGE_PERCENT
    plane.start_etcd()
    if has_controllers:
        policy = garbage.policy(copy.objects, minor)
        store.put([*map(_unobserved, copy.objects), *policy])
        plane.start_apiserver(auditlog.RULES, flags + garbage.flags(minor))
        if policy:
            controllers = plane.client(CONTROLLERS)
            plane.wait_for(lambda: garbage.is_in_force(controllers), "its admission policy")
            store.erase([objects.key(garbage.SAMPLE)])
    else:
        store.put(copy.objects)
        # Or a deletion that orphans would wait for the collector for ever.
        plane.start_apiserver(auditlog.RULES, [*flags, "--enable-garbage-collector=false"])
    store.discover()


def as_copied(served: Object, original: Object | None) -> Object:
    """Puts back what `serve` took out."""
    observed = objects.dig(original, *_OBSERVED)
    if observed and objects.group_kind(served) in waiting.CONTROLLED:
        return objects.with_value(served, _OBSERVED, observed)
    return served


def _unobserved(obj: Object) -> Object:
    """When the field is back, the controller has been through the workload."""
    if objects.group_kind(obj) not in waiting.CONTROLLED:
        return obj
    generation = obj["metadata"].get("generation") or 1
    return objects.without(
        objects.with_value(obj, ("metadata", "generation"), generation), *_OBSERVED
    )


def _has_ipv6(contents: Sequence[Object]) -> bool:
    services = (obj for obj in contents if objects.group_kind(obj) == addresses.SERVICE)
    return any("IPv6" in (objects.dig(obj, "spec", "ipFamilies") or ()) for obj in services)


def _way_to_pods(plane: ControlPlane) -> str:
    """The flag for the tunnel. No node is behind it, so `exec` and proxies fail at once."""
    transport = {"uds": {"udsName": TUNNEL}}
    connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
    settings = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    return f"--egress-selector-config-file={plane.file('egress.json', json.dumps(settings))}"
