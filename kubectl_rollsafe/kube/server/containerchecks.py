"""The mistakes in a container that the server refuses."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kubectl_rollsafe.kube import names, quantity
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.kube.server.refusals import Problem

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc", "sleep")
_PORT_NAME = r"(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*"
_FREE_ENV_NAMES_SINCE = 32


def problems(container: Object, at: Path, volumes: set[str], minor: int) -> Iterator[Problem]:
    if not names.is_dns_label(container["name"]):
        yield (*at, "name"), "must be a DNS label: at most 63 lower-case letters, digits or '-'"
    if "image" not in container:
        yield (*at, "image"), "is required"
    yield from one_of(container, at, "imagePullPolicy", "Always", "IfNotPresent", "Never")
    yield from one_of(container, at, "terminationMessagePolicy", "File", "FallbackToLogsOnError")
    yield from _ports(container.get("ports", []), (*at, "ports"))
    yield from _environment(container, at, minor)
    yield from _mounts(container.get("volumeMounts", []), (*at, "volumeMounts"), volumes)
    yield from resource_problems(container["resources"], (*at, "resources"))
    yield from _probes(container, at)
    context = container.get("securityContext", {})
    yield from identity_problems(context, (*at, "securityContext"))
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        yield (*at, "securityContext", "allowPrivilegeEscalation"), "contradicts privileged"


def init_problems(container: Object, at: Path) -> Iterator[Problem]:
    if container.get("restartPolicy") != "Always":
        for name in (*_PROBES, "lifecycle"):
            if name in container:
                yield (*at, name), "needs restartPolicy: Always in an init container"


def hook_problems(container: Object, at: Path, grace_seconds: int) -> Iterator[Problem]:
    for hook in ("postStart", "preStop"):
        if (handler := container.get("lifecycle", {}).get(hook)) is not None:
            where = (*at, "lifecycle", hook)
            yield from _handler(handler, where)
            if "sleep" in handler and handler["sleep"]["seconds"] > grace_seconds:
                yield (*where, "sleep"), "must not outlast terminationGracePeriodSeconds"


def one_of(holder: Object, at: Path, name: str, *choices: str) -> Iterator[Problem]:
    if name in holder and holder[name] not in choices:
        yield (*at, name), f"must be one of {', '.join(choices)}"


def repeated(values: Iterable[Any]) -> Iterator[Any]:
    seen = set()
    for value in values:
        if value in seen:
            yield value
        seen.add(value)


def _is_port(port: int | str) -> bool:
    return 0 < port < 65536 if isinstance(port, int) else bool(re.fullmatch(_PORT_NAME, port))


def _ports(ports: list[Object], at: Path) -> Iterator[Problem]:
    twice = set(repeated(port["name"] for port in ports if "name" in port))
    for port in ports:
        where = (*at, Match("containerPort", str(port["containerPort"])))
        for field in ("containerPort", "hostPort"):
            if not _is_port(port.get(field, 1)):
                yield (*where, field), "must be between 1 and 65535"
        if "name" in port and not _is_port(port["name"]):
            yield (*where, "name"), "must be at most 15 lower-case letters, digits or '-'"
        if port.get("name") in twice:
            yield (*where, "name"), "is used twice"
        yield from one_of(port, where, "protocol", "TCP", "UDP", "SCTP")


def _environment(container: Object, at: Path, minor: int) -> Iterator[Problem]:
    pattern = r"[ -<>-~]+" if minor >= _FREE_ENV_NAMES_SINCE else r"[-._a-zA-Z][-._a-zA-Z0-9]*"
    for variable in container.get("env", ()):
        where = (*at, "env", Match("name", variable["name"]))
        if not re.fullmatch(pattern, variable["name"]):
            yield (*where, "name"), "is not a valid variable name"
        if (source := variable.get("valueFrom")) is None:
            continue
        if len(source) != 1:
            yield (*where, "valueFrom"), "must have exactly one source"
        elif "value" in variable:
            yield (*where, "valueFrom"), "cannot be set together with value"
        for kind in ("configMapKeyRef", "secretKeyRef"):
            if kind in source and not (source[kind].get("name") and source[kind]["key"]):
                yield (*where, "valueFrom", kind), "needs a name and a key"
    for position, source in enumerate(container.get("envFrom", ())):
        if ("configMapRef" in source) == ("secretRef" in source):
            yield (*at, "envFrom", position), "must have exactly one source"


def _mounts(mounts: list[Object], at: Path, volumes: set[str]) -> Iterator[Problem]:
    for path in repeated(mount["mountPath"] for mount in mounts):
        yield (*at, Match("mountPath", path)), "is mounted twice"
    for mount in mounts:
        where = (*at, Match("mountPath", mount["mountPath"]))
        if mount["name"] not in volumes:
            yield (*where, "name"), "names no volume of the pod"
        if not mount["mountPath"]:
            yield (*where, "mountPath"), "is required"
        if "subPath" in mount and "subPathExpr" in mount:
            yield (*where, "subPathExpr"), "cannot be set together with subPath"
        below = mount.get("subPath", "")
        if below.startswith("/") or ".." in below.split("/"):
            yield (*where, "subPath"), "must be a relative path without '..'"
        if mount.get("recursiveReadOnly", "Disabled") != "Disabled" and "readOnly" not in mount:
            yield (*where, "recursiveReadOnly"), "needs readOnly"


def resource_problems(resources: Object, at: Path) -> Iterator[Problem]:
    limits, requests = (quantity.amounts(resources.get(side)) for side in ("limits", "requests"))
    for side, amounts in (("limits", limits), ("requests", requests)):
        for name, amount in amounts.items():
            if amount < 0:
                yield (*at, side, name), "must not be negative"
            if not re.fullmatch(r"cpu|memory|ephemeral-storage|hugepages-.*|.*/.*", name):
                yield (*at, side, name), "is not a resource that a container can have"
    for name, amount in requests.items():
        exact = name.startswith("hugepages-") or ("/" in name and "kubernetes.io/" not in name)
        if exact and amount != limits.get(name):
            yield (*at, "requests", name), "must equal the limit: it cannot be overcommitted"
        elif amount > limits.get(name, amount):
            yield (*at, "requests", name), "must not be above the limit"


def _probes(container: Object, at: Path) -> Iterator[Problem]:
    for name in _PROBES:
        if (probe := container.get(name)) is None:
            continue
        yield from _handler(probe, (*at, name))
        for field, value in probe.items():
            if isinstance(value, int) and value < 0:
                yield (*at, name, field), "must not be negative"
        if name != "readinessProbe" and probe["successThreshold"] != 1:
            yield (*at, name, "successThreshold"), "must be 1"
        if name == "readinessProbe" and "terminationGracePeriodSeconds" in probe:
            yield (*at, name, "terminationGracePeriodSeconds"), "cannot be set in this probe"


def _handler(holder: Object, at: Path) -> Iterator[Problem]:
    handlers = [name for name in _HANDLERS if name in holder]
    if len(handlers) != 1:
        yield at, f"must have exactly one handler, and has {' and '.join(handlers) or 'none'}"
    elif handlers == ["exec"] and "command" not in holder["exec"]:
        yield (*at, "exec", "command"), "is required"
    elif not _is_port(holder[handlers[0]].get("port", 1)):
        yield (*at, handlers[0], "port"), "must be a port's number or name"


def identity_problems(context: Object, at: Path) -> Iterator[Problem]:
    """What the security contexts of a pod and of a container have in common."""
    for name in ("runAsUser", "runAsGroup", "fsGroup"):
        if not 0 <= context.get(name, 0) < 2**31:
            yield (*at, name), "must be between 0 and 2147483647"
    for name in ("seccompProfile", "appArmorProfile"):
        if (profile := context.get(name)) is not None:
            where = (*at, name)
            yield from one_of(profile, where, "type", "RuntimeDefault", "Localhost", "Unconfined")
            if (profile.get("type") == "Localhost") != ("localhostProfile" in profile):
                yield (*where, "localhostProfile"), "must be set for Localhost, and only for it"
