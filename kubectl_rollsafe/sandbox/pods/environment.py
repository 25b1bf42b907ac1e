"""A container's variables and command, worked out as the kubelet does."""

import base64
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects, podspecs, quantity, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.images.fetching import Image

Lookup = Callable[[Key], Object | None]

_SOURCES = (("ConfigMap", "configMap"), ("Secret", "secret"))
# What a container with no limit is told: its node's.
_NODE = {"cpu": "2", "memory": "8Gi", "ephemeral-storage": "100Gi"}


class MissingError(SandboxError):
    """A pod cannot start for want of something. The message only names that thing."""


def variables(
    pod: Object, container: Object, lookup: Lookup, given: Mapping[str, str]
) -> dict[str, str]:
    """The container's variables. The `given` ones come first, and may be referred to."""
    found = dict(given)
    for source in container.get("envFrom") or ():
        for kind, field in _SOURCES:
            if reference := source.get(f"{field}Ref"):
                values = contents(pod, kind, reference, lookup, binary=False).items()
                found |= {source.get("prefix", "") + k: os.fsdecode(v) for k, v in values}
    for variable in container.get("env") or ():
        if source := variable.get("valueFrom"):
            value = _value(pod, container, source, lookup)
        else:
            value = expand(variable.get("value") or "", found)
        if value is not None:
            found[variable["name"]] = value
    return found


def command(
    container: Object, image: Image | None, local: Sequence[str], known: Mapping[str, str]
) -> list[str]:
    own, args = (
        [expand(word, known) for word in container.get(field) or ()]
        for field in ("command", "args")
    )
    if own:
        return [*(local or own[:1]), *own[1:], *args]
    entrypoint, cmd = (image.entrypoint, image.cmd) if image else ((), ())
    if local and not entrypoint and image:
        # With no entry point, the first argument is the program.
        words = args or cmd
        return [*local, *(words if words and words[0].startswith("-") else words[1:])]
    return [*(local or entrypoint), *(args or cmd)]


def expand(text: str, known: Mapping[str, str]) -> str:
    return re.sub(r"\$\$|\$\(([^)]+)\)", lambda m: known.get(m[1], m[0]) if m[1] else "$", text)


def service_variables(services: Iterable[Object]) -> dict[str, str]:
    found = {}
    for service in services:
        address, ports = service["spec"].get("clusterIP"), service["spec"].get("ports")
        if address in (None, "", "None") or not ports:
            continue
        stem = _variable_name(objects.name(service))
        host = f"[{address}]" if ":" in address else address
        found[f"{stem}_SERVICE_HOST"] = address
        found[f"{stem}_SERVICE_PORT"] = str(ports[0]["port"])
        for port in ports:
            number, protocol = str(port["port"]), port.get("protocol", "TCP")
            url, link = f"{protocol.lower()}://{host}:{number}", f"{stem}_PORT_{number}_{protocol}"
            found.setdefault(f"{stem}_PORT", url)
            found |= {link: url, f"{link}_PROTO": protocol.lower()}
            found |= {f"{link}_PORT": number, f"{link}_ADDR": address}
            if port.get("name"):
                found[f"{stem}_SERVICE_PORT_{_variable_name(port['name'])}"] = number
    return found


def contents(
    pod: Object, kind: str, reference: Object, lookup: Lookup, *, binary: bool = True
) -> dict[str, bytes]:
    """All of a ConfigMap or Secret; nothing, if it is optional and missing."""
    key = _key(pod, kind, reference)
    if (found := lookup(key)) is None:
        if reference.get("optional"):
            return {}
        raise MissingError(str(key))
    if secrets.is_secret(found):
        return secrets.values(found)
    encoded = (found.get("binaryData") or {}) if binary else {}
    texts = {k: v.encode(errors="replace") for k, v in (found.get("data") or {}).items()}
    return texts | {k: base64.b64decode(v) for k, v in encoded.items()}


def entry(
    pod: Object, kind: str, reference: Object, name: str, held: Mapping[str, bytes]
) -> bytes | None:
    """One key of what `contents` gave."""
    if name not in held and not reference.get("optional"):
        raise MissingError(f"the key {name} of {_key(pod, kind, reference)}")
    return held.get(name)


def downward(pod: Object, container: Object, source: Object) -> str | None:
    """The value of a `fieldRef` or `resourceFieldRef`; None if `source` has neither."""
    if path := objects.dig(source, "fieldRef", "fieldPath"):
        return _field(pod, path)
    if not (reference := source.get("resourceFieldRef")):
        return None
    named = (
        c for c in podspecs.containers(pod["spec"]) if c["name"] == reference.get("containerName")
    )
    resources = next(named, container).get("resources")
    side, _, name = reference["resource"].partition(".")
    limit = objects.dig(resources, "limits", name)
    fallback = _NODE.get(name) if side == "limits" else limit
    amount = quantity.parse(objects.dig(resources, side, name) or fallback or 0).value
    return str(math.ceil(amount / (quantity.parse(reference.get("divisor") or 0).value or 1)))


def _value(pod: Object, container: Object, source: Object, lookup: Lookup) -> str | None:
    for kind, field in _SOURCES:
        if reference := source.get(f"{field}KeyRef"):
            held = contents(pod, kind, reference, lookup, binary=False)
            value = entry(pod, kind, reference, reference["key"], held)
            return None if value is None else os.fsdecode(value)
    if (text := downward(pod, container, source)) is None:
        raise SandboxError(
            f"container {container['name']} takes a variable from {', '.join(source)}, which the "
            "sandbox cannot supply; give it a plain value in the release"
        )
    return text


def _field(pod: Object, path: str) -> str:
    if keyed := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path):
        return str(objects.dig(pod, "metadata", keyed[1], keyed[2]) or "")
    value = objects.dig(pod, *path.split("."))
    if isinstance(value, dict):
        return "\n".join(
            f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in sorted(value.items())
        )
    if isinstance(value, list):
        return ",".join(each["ip"] for each in value)
    return str(value or "")


def _key(pod: Object, kind: str, reference: Object) -> Key:
    name = reference.get("name") or reference.get("secretName") or ""
    return Key("", kind, objects.namespace(pod), name)


def _variable_name(name: str) -> str:
    return name.upper().replace("-", "_")
