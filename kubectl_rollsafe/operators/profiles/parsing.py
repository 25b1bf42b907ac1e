"""A profile document into a `Profile`, or a refusal that names the key and the valid choices."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Any, TypeVar

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import mergepatch, objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import objectmatcher
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles import model
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, Profile

VERSION = "rollsafe/v1"
_POD_CALLS = ("exec", "attach", "portforward", "log", "proxy")

T = TypeVar("T")
# Takes a value and the path of its key.
Reader = Callable[[Any, paths.Path], Any]


class _BadKeyError(Exception):
    def __init__(self, at: paths.Path, problem: str) -> None:
        super().__init__(f"{paths.render(at) or 'the profile'} {problem}")


def parse(document: Any, origin: str, bases: Mapping[str, Object]) -> Profile:
    """`bases` are the documents that `extends` may name."""
    try:
        return _profile(_mapping(document, ()), bases)
    except _BadKeyError as error:
        raise InputError(f"{origin}: {error}") from None


def _profile(document: Object, bases: Mapping[str, Object]) -> Profile:
    _choice([VERSION])(document.get("apiVersion"), ("apiVersion",))
    _choice(["Profile"])(document.get("kind"), ("kind",))
    name = family = _text(document.get("name"), ("name",))
    while "extends" in document:
        family = _choice(bases)(document["extends"], ("extends",))
        document = mergepatch.apply(bases[family], objects.without(document, "extends"))
    values = _fields(document, (), _HEAD | _BEHAVIOUR)
    shared = {k: v for k, v in document.items() if k in _BEHAVIOUR}
    kinds = {
        kind: _behaviour({**shared, **_mapping(own, ("kinds", kind))}, ("kinds", kind))
        for kind, own in values.get("kinds", {}).items()
    }
    head = {k: values[k] for k in ("description", "match", "pause") if k in values}
    return Profile(name, family, default=_behaviour(shared, ()), kinds=kinds, **head)


def _behaviour(document: Object, at: paths.Path) -> Behaviour:
    behaviour = Behaviour(**_fields(document, at, _BEHAVIOUR))
    if behaviour.keeps_record and not behaviour.annotation:
        raise _BadKeyError((*at, "annotation"), f"is needed by compare: {behaviour.compare}")
    deciding = behaviour.deciding_hash
    if behaviour.compare == Compare.HASH and not (deciding and deciding.recipe):
        raise _BadKeyError((*at, "hashes"), "must start with one that has a recipe, to compare by")
    return behaviour


def _fields(value: Any, at: paths.Path, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """The members of a map, read and under their Python names."""
    for key in _mapping(value, at):
        if key not in readers:
            raise _BadKeyError((*at, key), f"is not a key; valid keys: {', '.join(readers)}")
    return {
        re.sub("([A-Z])", r"_\1", key).lower(): readers[key](member, (*at, key))
        for key, member in value.items()
    }


def _typed(kind: type[T], wording: str) -> Callable[[Any, paths.Path], T]:
    def read(value: Any, at: paths.Path) -> T:
        if type(value) is not kind or value == "":
            raise _BadKeyError(at, f"must be {wording}")
        return value

    return read


_text = _typed(str, "a string")
_flag = _typed(bool, "true or false")
_mapping = _typed(dict, "a map")
_sequence = _typed(list, "a list")


def _choice(choices: Iterable[Any]) -> Reader:
    def read(value: Any, at: paths.Path) -> Any:
        for choice in choices:
            if choice == value:
                return choice
        problem = "is missing" if value is None else f"cannot be {value!r}"
        raise _BadKeyError(at, f"{problem}; valid choices: {', '.join(choices)}")

    return read


def _enum(kind: type[StrEnum]) -> Reader:
    return _choice(list(kind))


def _path(value: Any, at: paths.Path) -> paths.Path:
    try:
        return paths.parse(_text(value, at))
    except InputError as error:
        raise _BadKeyError(at, f"is not valid: {error}") from None


def _list(read: Reader) -> Reader:
    return lambda value, at: tuple(read(v, (*at, i)) for i, v in enumerate(_sequence(value, at)))


def _map(read: Reader) -> Reader:
    return lambda value, at: {k: read(v, (*at, k)) for k, v in _mapping(value, at).items()}


def _record(kind: Any, /, **readers: Reader) -> Reader:
    def read(value: Any, at: paths.Path) -> Any:
        members = _fields(value, at, readers)
        if not members:
            raise _BadKeyError(at, f"is empty; valid keys: {', '.join(readers)}")
        for field in dataclasses.fields(kind):
            required = field.default is field.default_factory  # both are MISSING
            if required and field.name not in members:
                raise _BadKeyError((*at, field.name), "is missing")
        return kind(**members)

    return read


def _compare_option(value: Any, at: paths.Path) -> str:
    try:
        objectmatcher.check_option(_text(value, at))
    except InputError as error:
        raise _BadKeyError(at, f"is not valid: {error}") from None
    return str(value)


def _call(value: Any, at: paths.Path) -> int | str:
    if (type(value) is int and 1 <= value <= 65535) or value in _POD_CALLS:
        return value  # type: ignore[no-any-return]
    raise _BadKeyError(
        at, f"cannot be {value!r}; valid choices: a port from 1 to 65535, {', '.join(_POD_CALLS)}"
    )


def _defaults(value: Any, at: paths.Path) -> tuple[tuple[paths.Path, Any], ...]:
    return tuple((_path(k, (*at, k)), v) for k, v in _mapping(value, at).items())


_HEAD: dict[str, Reader] = {
    "apiVersion": _text,
    "kind": _text,
    "name": _text,
    "extends": _text,
    "description": _text,
    "match": _list(_record(model.Matcher, labels=_map(_text), owner=_text, kind=_text)),
    "pause": _map(_text),
    "kinds": _mapping,
}
_BEHAVIOUR: dict[str, Reader] = {
    "pairBy": _list(_text),
    "compare": _enum(Compare),
    "annotation": _text,
    "compareOptions": _list(_compare_option),
    "ignore": _list(_path),
    "mergeTolerations": _flag,
    "hashes": _list(
        _record(
            model.StoredHash,
            path=_path,
            holder=_enum(model.Holder),
            recipe=_choice(recipes.NAMES),
            apiMinor=_typed(int, "a whole number"),
        )
    ),
    "write": _enum(model.WriteMode),
    "fieldManager": _text,
    "forceConflicts": _flag,
    "sets": _list(_path),
    "merges": _list(_path),
    "keep": _list(_path),
    "keepIfUnset": _list(_path),
    "recreateOnRefusal": _flag,
    "recreateWhen": _record(
        model.Triggers, terminated=_flag, ownerSelector=_path, ownerState=_path, settledState=_text
    ),
    "rollout": _enum(model.RolloutRule),
    "defaults": _defaults,
    "legacyContainers": _list(_text),
    "sections": _list(_text),
    "restartStamps": _list(_text),
    "harmlessCalls": _list(_call),
    "config": _record(
        model.ConfigRule,
        effect=_enum(model.ConfigEffect),
        files=_list(_text),
        dynamicSettings=_list(_text),
    ),
}
