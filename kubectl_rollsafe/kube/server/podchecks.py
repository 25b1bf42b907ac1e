"""The mistakes in a pod spec that the server refuses, and the few updates that a Pod allows."""

from collections.abc import Iterator

from kubectl_rollsafe.kube import names, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Match, Path
from kubectl_rollsafe.kube.server import containerchecks, metadata, refusals, semantic
from kubectl_rollsafe.kube.server.refusals import Problem

_REQUIRED_IN_VOLUMES = {
    "configMap": "name",
    "secret": "secretName",
    "persistentVolumeClaim": "claimName",
    "hostPath": "path",
}
_DNS_POLICIES = ("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
# The first minors that accept these by default.
_ZERO_SLEEP_SINCE = _ANY_SEARCH_SINCE = 33
_RESTART_POLICY_SINCE = 34
_MOUNT_OPTION_SINCE = 36


def problems(spec: Object, at: Path, minor: int, claims: list[str]) -> Iterator[Problem]:
    """What the server refuses in a pod spec. `claims` are a StatefulSet's added volumes."""
    volumes = spec.get("volumes", [])
    yield from _volumes([v for v in volumes if v["name"] not in claims], (*at, "volumes"))
    mountable = {volume["name"] for volume in volumes}.union(claims)
    if not spec["containers"]:
        yield (*at, "containers"), "is required"
    grace = spec["terminationGracePeriodSeconds"]
    twice = set(containerchecks.repeated(c["name"] for c in podspecs.containers(spec)))
    for group in ("initContainers", "containers"):
        for container in spec.get(group) or ():
            where = (*at, group, Match("name", container["name"]))
            if container["name"] in twice:
                yield where, "shares its name with another container"
            yield from containerchecks.problems(container, where, mountable, minor)
            yield from containerchecks.hook_problems(container, where, grace)
            if group == "initContainers":
                yield from containerchecks.init_problems(container, where)
    yield from _host_ports(spec, at)
    yield from _settings(spec, at)
    yield from _too_new(spec, at, minor)
    yield from _tolerations(spec.get("tolerations", []), (*at, "tolerations"))
    yield from _spreading(spec, at)
    yield from containerchecks.identity_problems(spec["securityContext"], (*at, "securityContext"))


def _volumes(volumes: list[Object], at: Path) -> Iterator[Problem]:
    for name in containerchecks.repeated(volume["name"] for volume in volumes):
        yield (*at, Match("name", name)), "shares its name with another volume"
    for volume in volumes:
        where = (*at, Match("name", volume["name"]))
        if not names.is_dns_label(volume["name"]):
            yield (*where, "name"), "must be a DNS label"
        sources = [name for name in volume if name != "name"]
        if len(sources) != 1:
            yield where, f"must have exactly one source, and has {' and '.join(sources) or 'none'}"
            continue
        source = sources[0]
        if (needed := _REQUIRED_IN_VOLUMES.get(source)) and not volume[source].get(needed):
            yield (*where, source, needed), "is required"
        mode = objects.dig(volume, source, "defaultMode")
        if isinstance(mode, int) and not 0 <= mode <= 0o777:
            yield (*where, source, "defaultMode"), "must be between 0 and 0777 (511 in decimal)"


def _host_ports(spec: Object, at: Path) -> Iterator[Problem]:
    taken = set()
    for container in spec["containers"] or ():
        for port in container.get("ports", ()):
            if "hostPort" not in port:
                continue
            entry = Match("containerPort", str(port["containerPort"]))
            where = (*at, "containers", Match("name", container["name"]), "ports", entry)
            if spec.get("hostNetwork") and port["hostPort"] != port["containerPort"]:
                yield (*where, "hostPort"), "must equal containerPort on the host's network"
            if (claim := (port["hostPort"], port["protocol"], port.get("hostIP"))) in taken:
                yield (*where, "hostPort"), "is used twice"
            taken.add(claim)


def _settings(spec: Object, at: Path) -> Iterator[Problem]:
    yield from containerchecks.one_of(spec, at, "restartPolicy", "Always", "OnFailure", "Never")
    yield from containerchecks.one_of(spec, at, "dnsPolicy", *_DNS_POLICIES)
    yield from containerchecks.one_of(spec.get("os", {}), (*at, "os"), "name", "linux", "windows")
    yield from metadata.label_problems(spec.get("nodeSelector", {}), (*at, "nodeSelector"))
    if spec["dnsPolicy"] == "None" and not objects.dig(spec, "dnsConfig", "nameservers"):
        yield (*at, "dnsConfig", "nameservers"), "is required when dnsPolicy is None"
    for name in ("serviceAccountName", "priorityClassName", "runtimeClassName"):
        if name in spec and not names.is_dns_subdomain(spec[name]):
            yield (*at, name), "must be a DNS subdomain"
    for name in ("hostname", "subdomain"):
        if name in spec and not names.is_dns_label(spec[name]):
            yield (*at, name), "must be a DNS label"
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        yield (*at, "shareProcessNamespace"), "cannot be set together with hostPID"
    for name in ("hostNetwork", "hostPID", "hostIPC"):
        if spec.get("hostUsers") is False and spec.get(name):
            yield (*at, name), "cannot be set when hostUsers is false"
    if spec.get("activeDeadlineSeconds", 1) < 1:
        yield (*at, "activeDeadlineSeconds"), "must be positive"


def _too_new(spec: Object, at: Path, minor: int) -> Iterator[Problem]:
    """The values that only a later server takes, in fields that this one has."""
    found: list[tuple[int, Path]] = []
    for group in podspecs.CONTAINER_LISTS:
        for container in spec.get(group) or ():
            where = (group, Match("name", container["name"]))
            if group == "containers" and "restartPolicy" in container:
                found.append((_RESTART_POLICY_SINCE, (*where, "restartPolicy")))
            for hook in "postStart", "preStop":
                if objects.dig(container, "lifecycle", hook, "sleep", "seconds") == 0:
                    found.append((_ZERO_SLEEP_SINCE, (*where, "lifecycle", hook, "sleep")))
    for position, search in enumerate(objects.dig(spec, "dnsConfig", "searches") or ()):
        if "_" in search or search == ".":
            found.append((_ANY_SEARCH_SINCE, ("dnsConfig", "searches", position)))
    if spec["securityContext"].get("seLinuxChangePolicy") == "MountOption":
        found.append((_MOUNT_OPTION_SINCE, ("securityContext", "seLinuxChangePolicy")))
    refused = (path for since, path in found if minor < since)
    return (((*at, *path), f"has a value that Kubernetes 1.{minor} refuses") for path in refused)


def _tolerations(tolerations: list[Object], at: Path) -> Iterator[Problem]:
    for position, toleration in enumerate(tolerations):
        where, exists = (*at, position), toleration.get("operator") == "Exists"
        if "key" not in toleration and not exists:
            yield (*where, "operator"), "must be Exists when there is no key"
        if "value" in toleration and exists:
            yield (*where, "value"), "must be empty when the operator is Exists"
        if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
            yield (*where, "effect"), "must be NoExecute when tolerationSeconds is set"
        effects = ("NoSchedule", "PreferNoSchedule", "NoExecute")
        yield from containerchecks.one_of(toleration, where, "effect", *effects)


def _spreading(spec: Object, at: Path) -> Iterator[Problem]:
    seen = set()
    for position, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        where = (*at, "topologySpreadConstraints", position)
        if constraint["maxSkew"] < 1:
            yield (*where, "maxSkew"), "must be positive"
        actions = ("DoNotSchedule", "ScheduleAnyway")
        yield from containerchecks.one_of(constraint, where, "whenUnsatisfiable", *actions)
        if "minDomains" in constraint and constraint["whenUnsatisfiable"] != "DoNotSchedule":
            yield (*where, "minDomains"), "needs whenUnsatisfiable: DoNotSchedule"
        if (key := (constraint["topologyKey"], constraint["whenUnsatisfiable"])) in seen:
            yield where, "repeats the topologyKey and whenUnsatisfiable of another constraint"
        seen.add(key)
    for side, rules in spec.get("affinity", {}).items():
        preferred = "preferredDuringSchedulingIgnoredDuringExecution"
        for position, term in enumerate(objects.dig(rules, preferred) or ()):
            if not 1 <= term["weight"] <= 100:
                yield (*at, "affinity", side, preferred, position, "weight"), "must be 1 to 100"


def forbidden_changes(old: Object, new: Object, gotype: GoType) -> list[Cause]:
    """The refused edits of a running Pod.

    It takes new images, more tolerations, an earlier deadline, and little else.
    """
    was, spec = old["spec"], new["spec"]
    free: list[Path] = [("activeDeadlineSeconds",), ("tolerations",), ("schedulingGates",)]
    free += [(group, ANY, "image") for group in ("containers", "initContainers")]
    if "schedulingGates" in was:
        free += [("nodeSelector",), ("affinity", "nodeAffinity")]
    fixed_before, fixed_after = was, spec
    for path in free:
        fixed_before, fixed_after = (
            paths.remove(fixed_before, path),
            paths.remove(fixed_after, path),
        )
    spec_type = semantic.member(gotype, "spec")
    note = "cannot be changed in an existing Pod"
    causes = refusals.immutable(fixed_before, fixed_after, spec_type, ("spec",), note)
    for name, rule in _broken_limits(was, spec):
        field_type = semantic.member(spec_type, name)
        causes += refusals.immutable(
            was.get(name), spec.get(name), field_type, ("spec", name), rule
        )
    return causes


def _broken_limits(was: Object, spec: Object) -> Iterator[tuple[str, str]]:
    deadline = was.get("activeDeadlineSeconds")
    if deadline is not None and spec.get("activeDeadlineSeconds", deadline + 1) > deadline:
        yield "activeDeadlineSeconds", "can only be lowered in an existing Pod"
    kept = [objects.without(t, "tolerationSeconds") for t in spec.get("tolerations", ())]
    if any(objects.without(t, "tolerationSeconds") not in kept for t in was.get("tolerations", ())):
        yield "tolerations", "can only be added to in an existing Pod"
    if any(gate not in was.get("schedulingGates", ()) for gate in spec.get("schedulingGates", ())):
        yield "schedulingGates", "can only be removed from an existing Pod"
    selector = was.get("nodeSelector", {})
    if "schedulingGates" in was and not selector.items() <= spec.get("nodeSelector", {}).items():
        yield "nodeSelector", "can only be added to in a gated Pod"
