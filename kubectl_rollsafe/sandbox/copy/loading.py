"""Brings up a control plane that holds a copy, with the controllers that leave a copy alone."""

import json
from collections.abc import Sequence

from kubectl_rollsafe.kube import objects, podsecurity, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.plane import garbage, seeding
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
# Or an operator that writes in a loop would fill etcd with its history.
_SHORT_HISTORY = "--etcd-compaction-interval=1m"
_OBSERVED = ("status", "observedGeneration")
# Judgments: from this many objects on, the servers' memory matters more than their time.
_LARGE_COPY = 3000
_LARGE_COPY_GARBAGE_PERCENT = 75


def serve(plane: ControlPlane, store: Etcd, copy: Copy) -> None:
    """Starts etcd and the API server, and returns when the controllers may safely start."""
    minor, has_controllers = plane.binaries.minor, bool(plane.binaries.controller_manager)
    plane.traits = copy.traits
    flags = [_NO_CACHE, _PLUGINS_OFF, _SHORT_HISTORY, _way_to_pods(plane)]
    flags += [_sparing_controllers(plane)] if _has_mended_pods(copy.objects, minor) else []
    store.keep_versions(copy.objects)
    if len(copy.objects) > _LARGE_COPY:
        plane.garbage_percent = _LARGE_COPY_GARBAGE_PERCENT
    for crd in (obj for obj in copy.objects if objects.group_kind(obj) == CRD):
        store.learn(crd)
    policy = garbage.policy(copy.objects, minor) if has_controllers else []
    contents = [*map(_unobserved, copy.objects), *policy] if has_controllers else copy.objects
    plane.start_etcd(lambda folder: seeding.write(folder, contents, store.path))
    if has_controllers:
        plane.start_apiserver(auditlog.RULES, flags + garbage.flags(minor))
        if policy:
            controllers = plane.client(CONTROLLERS)
            plane.wait_for(lambda: garbage.is_in_force(controllers), "its admission policy")
            store.erase([objects.key(garbage.SAMPLE)])
    else:
        # Or a deletion that orphans would wait for the collector for ever.
        plane.start_apiserver(auditlog.RULES, [*flags, "--enable-garbage-collector=false"])
    store.discover()


def as_copied(served: Object, original: Object | None) -> Object:
    """The served object with the `observedGeneration` that `serve` took out of it."""
    observed = objects.dig(original, *_OBSERVED)
    if observed and objects.group_kind(served) in waiting.CONTROLLED:
        return objects.with_value(served, _OBSERVED, observed)
    return served


def _unobserved(obj: Object) -> Object:
    """The workload less its `observedGeneration`, whose return shows that it was reconciled."""
    if objects.group_kind(obj) not in waiting.CONTROLLED:
        return obj
    generation = obj["metadata"].get("generation") or 1
    return objects.without(
        objects.with_value(obj, ("metadata", "generation"), generation), *_OBSERVED
    )


def _has_mended_pods(contents: Sequence[Object], minor: int) -> bool:
    """Whether some pod meets its Pod Security level only thanks to a webhook."""
    homes = {objects.name(o): o for o in contents if o["kind"] == "Namespace"}
    homes = {name: home for name, home in homes.items() if podsecurity.enforced(home)}
    near = {objects.uid(obj): obj for obj in contents if objects.namespace(obj) in homes}
    for pod in (obj for obj in near.values() if objects.group_kind(obj) == podspecs.POD):
        owner = near.get((objects.owner_reference(pod) or {}).get("uid", ""))
        if owner and podsecurity.mended(homes[objects.namespace(pod)], owner, [pod], minor):
            return True
    return False


def _sparing_controllers(plane: ControlPlane) -> str:
    """The flag that exempts the controllers' pods from Pod Security. Their templates are judged."""
    own = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "exemptions": {"usernames": [CONTROLLERS]},
    }
    settings = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": own}],
    }
    return f"--admission-control-config-file={plane.file('admission.json', json.dumps(settings))}"


def _way_to_pods(plane: ControlPlane) -> str:
    """The flag that sends the API server's calls to pods through `TUNNEL`.

    No node is behind it, so `exec` and proxies fail at once.
    """
    transport = {"uds": {"udsName": TUNNEL}}
    connection = {"proxyProtocol": "HTTPConnect", "transport": transport}
    settings = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    }
    return f"--egress-selector-config-file={plane.file('egress.json', json.dumps(settings))}"
