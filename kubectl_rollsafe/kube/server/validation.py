"""The common reasons for which the server calls a built-in object invalid.

The list is not the server's whole one. What it lacks is previewed as if accepted, so a gap here
costs a warning about a failed upgrade, and never hides a restart.
"""

import re
from collections.abc import Callable, Iterator

from kubectl_rollsafe.kube import names, objects, podspecs, selectors
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.server import containerchecks, metadata, podchecks, services
from kubectl_rollsafe.kube.server.refusals import Problem

_DATA_LIMIT = 1024 * 1024
_COUNTS = ("replicas", "minReadySeconds", "revisionHistoryLimit", "parallelism", "backoffLimit")
_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}
# Until then a StatefulSet was stored with any pod spec, and its pods failed to be created.
_STATEFUL_SET_PODS_CHECKED_SINCE = 34
_SAME_NODE_TRAFFIC_SINCE = 34


def problems(obj: Object, minor: int) -> Iterator[Problem]:
    if check := _CHECKS.get(obj["kind"]):
        yield from check(obj)
    distribution = objects.dig(obj, "spec", "trafficDistribution")
    if distribution not in (None, "PreferClose") and minor < _SAME_NODE_TRAFFIC_SINCE:
        yield ("spec", "trafficDistribution"), f"must be PreferClose in Kubernetes 1.{minor}"
    at = podspecs.template_path(obj)
    if at is None:
        return
    if at:
        yield from metadata.problems(objects.dig(obj, *at, "metadata"), (*at, "metadata"))
    if obj["kind"] != "StatefulSet" or minor >= _STATEFUL_SET_PODS_CHECKED_SINCE:
        yield from pod_problems(obj, minor)


def pod_problems(obj: Object, minor: int) -> Iterator[Problem]:
    """Why the server would refuse the pods of a defaulted object."""
    if (at := podspecs.template_path(obj)) is not None:
        claims = [objects.name(c) for c in objects.dig(obj, "spec", "volumeClaimTemplates") or ()]
        yield from podchecks.problems(objects.dig(obj, *at, "spec"), (*at, "spec"), minor, claims)


def name_problems(obj: Object) -> Iterator[Problem]:
    """What is wrong with the name, for the kinds whose names are known to be DNS names."""
    name, kind = objects.name(obj), obj["kind"]
    if kind in ("Service", "Namespace", "StatefulSet"):
        if name and not names.is_dns_label(name):
            yield ("metadata", "name"), "must be a DNS label"
    elif name and kind in (*_CHECKS, "Pod") and not names.is_dns_subdomain(name):
        yield ("metadata", "name"), "must be a DNS subdomain"
    if kind == "CronJob" and len(name) > 52:
        yield ("metadata", "name"), "must be at most 52 characters"


def _counts(spec: Object) -> Iterator[Problem]:
    return ((("spec", name), "must not be negative") for name in _COUNTS if spec.get(name, 0) < 0)


def _replicated(workload: Object) -> Iterator[Problem]:
    spec = workload["spec"]
    yield from _counts(spec)
    yield from _selection(spec["selector"], objects.labels(spec["template"]))
    pod, at = spec["template"]["spec"], ("spec", "template", "spec")
    if not pod["containers"]:
        yield (*at, "containers"), "is required"
    yield from containerchecks.one_of(pod, at, "restartPolicy", "Always")
    if "activeDeadlineSeconds" in pod:
        yield (*at, "activeDeadlineSeconds"), f"cannot be set in a {workload['kind']}"


def _selection(selector: Object | None, labels: dict[str, str]) -> Iterator[Problem]:
    if not selector:
        yield ("spec", "selector"), "is required"
    elif malformed := list(metadata.selector_problems(selector, ("spec", "selector"))):
        yield from malformed
    elif not selectors.from_spec(selector).matches(labels):
        at: Path = ("spec", "template", "metadata", "labels")
        unmet = [
            k for k, value in selector.get("matchLabels", {}).items() if labels.get(k) != value
        ]
        for path in [(*at, key) for key in unmet] or [at]:
            yield path, "does not match the selector"


def _deployment(deployment: Object) -> Iterator[Problem]:
    yield from _replicated(deployment)
    spec, at = deployment["spec"], ("spec", "strategy")
    strategy = spec["strategy"]
    yield from containerchecks.one_of(strategy, at, "type", "RollingUpdate", "Recreate")
    if strategy["type"] == "RollingUpdate":
        yield from _pace(strategy["rollingUpdate"], (*at, "rollingUpdate"))
    elif "rollingUpdate" in strategy:
        yield (*at, "rollingUpdate"), "cannot be set when the type is Recreate"
    if spec["progressDeadlineSeconds"] <= spec.get("minReadySeconds", 0):
        yield ("spec", "progressDeadlineSeconds"), "must be greater than minReadySeconds"


def _daemon_set(daemon_set: Object) -> Iterator[Problem]:
    yield from _replicated(daemon_set)
    strategy, at = daemon_set["spec"]["updateStrategy"], ("spec", "updateStrategy")
    yield from containerchecks.one_of(strategy, at, "type", "RollingUpdate", "OnDelete")
    if strategy["type"] == "RollingUpdate":
        pace = strategy["rollingUpdate"]
        yield from _pace(pace, (*at, "rollingUpdate"))
        if not _is_zero(pace["maxSurge"]) and not _is_zero(pace["maxUnavailable"]):
            yield (*at, "rollingUpdate", "maxSurge"), "must be 0 unless maxUnavailable is 0"


def _pace(pace: Object, at: Path) -> Iterator[Problem]:
    for name in ("maxSurge", "maxUnavailable"):
        value = pace[name]
        if not (value >= 0 if isinstance(value, int) else re.fullmatch("[0-9]+%", value)):
            yield (*at, name), "must be a count or a percentage"
    if _is_zero(pace["maxSurge"]) and _is_zero(pace["maxUnavailable"]):
        yield (*at, "maxUnavailable"), "cannot be 0 when maxSurge is 0"


def _is_zero(amount: int | str) -> bool:
    return amount in (0, "0%")


def _stateful_set(stateful_set: Object) -> Iterator[Problem]:
    yield from _replicated(stateful_set)
    strategy, at = stateful_set["spec"]["updateStrategy"], ("spec", "updateStrategy")
    yield from containerchecks.one_of(strategy, at, "type", "RollingUpdate", "OnDelete")
    if "rollingUpdate" in strategy and strategy["type"] != "RollingUpdate":
        yield (*at, "rollingUpdate"), "cannot be set when the type is OnDelete"
    elif strategy.get("rollingUpdate", {}).get("partition", 0) < 0:
        yield (*at, "rollingUpdate", "partition"), "must not be negative"


def _batch(obj: Object) -> Iterator[Problem]:
    yield from _counts(obj["spec"])
    job = ("spec", "jobTemplate") if obj["kind"] == "CronJob" else ()
    at = (*job, "spec", "template", "spec")
    pod = objects.dig(obj, *at)
    if not pod["containers"]:
        yield (*at, "containers"), "is required"
    yield from containerchecks.one_of(pod, at, "restartPolicy", "OnFailure", "Never")
    if obj["kind"] == "CronJob" and not obj["spec"]["schedule"]:
        yield ("spec", "schedule"), "is required"


def _data(obj: Object) -> Iterator[Problem]:
    total = 0
    for section in ("data", "binaryData"):
        encoded = section == "binaryData" or obj["kind"] == "Secret"
        for key, value in obj.get(section, {}).items():
            if not re.fullmatch(r"(?!\.$|\.\.)[-._a-zA-Z0-9]{1,253}", key):
                yield (section, key), "is not a valid key: only letters, digits, '-', '_' and '.'"
            total += len((value or "").rstrip("=")) * 3 // 4 if encoded else metadata.size(value)
    if total > _DATA_LIMIT:
        yield ("data",), f"must be at most {_DATA_LIMIT} bytes"
    for key in sorted(obj.get("data", {}).keys() & obj.get("binaryData", {}).keys()):
        yield ("data", key), "is also in binaryData"
    for key in _SECRET_KEYS.get(obj.get("type", ""), ()):
        if key not in obj.get("data", {}):
            yield ("data", key), "is required in a Secret of this type"


def _disruption_budget(budget: Object) -> Iterator[Problem]:
    if {"minAvailable", "maxUnavailable"} <= budget["spec"].keys():
        yield ("spec", "maxUnavailable"), "cannot be set together with minAvailable"


def _autoscaler(autoscaler: Object) -> Iterator[Problem]:
    if autoscaler["spec"]["maxReplicas"] < max(autoscaler["spec"].get("minReplicas", 1), 1):
        yield ("spec", "maxReplicas"), "must be at least 1 and at least minReplicas"


def _definition(crd: Object) -> Iterator[Problem]:
    names = {version.get("name") for version in objects.dig(crd, "spec", "versions") or ()}
    for name in objects.dig(crd, "status", "storedVersions") or ():
        if name not in names:
            yield ("spec", "versions"), f"must keep {name}, which is in status.storedVersions"


_CHECKS: dict[str, Callable[[Object], Iterator[Problem]]] = {
    "Deployment": _deployment,
    "DaemonSet": _daemon_set,
    "StatefulSet": _stateful_set,
    "ReplicaSet": _replicated,
    "Job": _batch,
    "CronJob": _batch,
    "ConfigMap": _data,
    "Secret": _data,
    "Service": services.problems,
    "PodDisruptionBudget": _disruption_budget,
    "HorizontalPodAutoscaler": _autoscaler,
    "CustomResourceDefinition": _definition,
}
