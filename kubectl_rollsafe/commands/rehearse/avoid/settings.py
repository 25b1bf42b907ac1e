"""The settings that a release gives its operator, and how to hold one at another value."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object

TYPES = {"command": "argument", "args": "argument", "env": "variable", "data": "key"}


@dataclass(frozen=True, order=True)
class Setting:
    """One argument or variable of an operator's container, or one key of a ConfigMap."""

    holder: Key
    # Empty for a ConfigMap.
    container: str
    # One of `TYPES`.
    section: str
    name: str
    # Each is an entry as `entries` gives it, or None where there is none.
    held: Any = field(compare=False)
    shipped: Any = field(compare=False)
    # The container's, by which it is found wherever the release has it.
    image: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"the {TYPES[self.section]} {self.name}"


def entries(holder: Object, section: str) -> dict[str, Any]:
    """By name: a flag's words, a variable's whole entry, or a key's text."""
    given = holder.get(section) or ()
    if section == "data":
        return dict(given)
    if section == "env":
        return {variable["name"]: variable for variable in given}
    found: dict[str, list[str]] = {}
    awaiting = ""
    for position, word in enumerate(map(str, given)):
        is_flag = word.startswith("-")
        name = word.partition("=")[0] if is_flag else awaiting or str(position)
        found.setdefault(name, []).append(word)
        awaiting = word if is_flag and "=" not in word else ""
    return found


def differences(installed: Object, shipped: Object, holder: Key) -> Iterator[Setting]:
    """Those that differ between two containers, or between two ConfigMaps."""
    place = holder, shipped.get("name", "")
    for section in TYPES:
        old, new = entries(installed, section), entries(shipped, section)
        for name in sorted(old.keys() | new.keys()):
            is_named = TYPES[section] != "argument" or name.startswith("-")
            values = old.get(name), new.get(name)
            if is_named and text(values[0]) != text(values[1]):
                yield Setting(*place, section, name, *values, shipped.get("image", ""))


def pinned(container: Object, holder: Key, name: str, value: str) -> Setting:
    """The argument, if the name starts with a dash, or else the variable, at that value."""
    section = "command" if name in entries(container, "command") else "args"
    held: Any = [f"{name}={value}"]
    if not name.startswith("-"):
        section, held = "env", {"name": name, "value": value}
    shipped = entries(container, section).get(name)
    return Setting(holder, container["name"], section, name, held, shipped, container["image"])


def text(entry: Any) -> str | None:
    """An entry's value as a person would write it."""
    if isinstance(entry, list):
        values = (word.partition("=")[2] if word.startswith("-") else word for word in entry)
        return " ".join(filter(None, values))
    if isinstance(entry, dict):
        source = entry.get("valueFrom")
        # The server fills in a field reference's API version.
        plain = source and objects.without(source, "fieldRef", "apiVersion")
        return json.dumps(plain, sort_keys=True) if plain else str(entry.get("value") or "")
    return None if entry is None else str(entry)


def applied(documents: Sequence[Document], settings: Iterable[Setting]) -> list[Document]:
    """The release with each setting at its held value."""
    edited = list(documents)
    for setting in settings:
        edited = [replace(each, obj=_in_manifest(each.obj, setting)) for each in edited]
    return edited


def _in_manifest(obj: Object, setting: Setting) -> Object:
    key, holder = objects.key(obj), setting.holder
    if key in (holder, holder._replace(namespace="")):
        return (
            cast(Object, _in_containers(obj, setting)) if setting.container else _held(obj, setting)
        )
    # A bundle has the operator's Deployment inside an object of a custom kind.
    may_embed = setting.container and "." in key.group and not key.group.endswith(".k8s.io")
    return cast(Object, _in_containers(obj, setting)) if may_embed else obj


def _in_containers(value: Any, setting: Setting) -> Any:
    if isinstance(value, list):
        return [_in_containers(each, setting) for each in value]
    if not isinstance(value, dict):
        return value
    if (value.get("name"), value.get("image")) == (setting.container, setting.image):
        return _held(value, setting)
    return {name: _in_containers(member, setting) for name, member in value.items()}


def _held(holder: Object, setting: Setting) -> Object:
    section = setting.section
    named = entries(holder, section) | {setting.name: setting.held}
    kept = {name: entry for name, entry in named.items() if entry is not None}
    if TYPES[section] == "argument":
        return {**holder, section: [word for words in kept.values() for word in words]}
    return {**holder, section: kept if section == "data" else list(kept.values())}
