"""A profile document into a `Profile`, or a refusal that names the key and the valid choices."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import Enum
from functools import cache, partial
from types import UnionType
from typing import Any, get_args, get_origin

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.kube import gotypes, mergepatch, objects, paths, resources
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import known, objectmatcher
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles import model, restarts
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, Profile

_POD_CALLS = ("dns", "exec", "attach", "portforward", "log", "proxy")

_Read = Callable[[Field], Any]


def parse(document: Field, bases: Mapping[str, Object]) -> Profile:
    """The profile in a document. `bases` are the documents that `extends` may name."""
    name = family = document["name"].word()
    while "extends" in document.mapping():
        family = document["extends"].choice(bases)
        own = objects.without(document.mapping(), "extends")
        document = replace(document, value=mergepatch.apply(bases[family], own))
    values = _members(document, _HEAD | _BEHAVIOUR)
    shared = {k: v for k, v in document.mapping().items() if k in _BEHAVIOUR}
    kinds = {
        kind: _behaviour(replace(field, value=shared | field.mapping()))
        for kind, field in values.get("kinds", {}).items()
    }
    if "inert" in shared:
        raise document["inert"].error("belongs under kinds, since a path means one kind's field")
    for kind, field in values.get("kinds", {}).items():
        field["inert"].otherwise([]).each(partial(_check_inert, kind))
    of_operator = "description", "match", "holds", "pause", "pins", "cannot_see"
    head = {name: values[name] for name in of_operator if name in values}
    default = _behaviour(replace(document, value=shared))
    return Profile(name, family, default=default, kinds=kinds, **head)


def _check_inert(kind: str, field: Field) -> None:
    """Raises for a path that no object has, which would claim nothing unnoticed."""
    path = field.field_path()
    name, _, group = kind.partition(".")
    known = (r for r in resources.builtin() if r.kind == name and group in ("", r.group))
    gotype = next((gotypes.of({"apiVersion": r.api_version, "kind": name}) for r in known), None)
    if path[0] in ("apiVersion", "kind", "status"):
        raise field.error(
            f"is not valid: no write changes {path[0]}; name a field such as spec.size"
        )
    if gotype is None and path[0] == "metadata":
        gotype = gotypes.named("Pod")
    if gotype and (step := gotypes.missing_step(gotype, path)) is not None:
        raise field.error(f"is not valid: {name} has no field {paths.render(path[: step + 1])}")


def _behaviour(field: Field) -> Behaviour:
    behaviour = Behaviour(**_members(field, _BEHAVIOUR))
    if behaviour.keeps_record and not behaviour.annotation:
        raise field["annotation"].error(f"is needed by compare: {behaviour.compare}")
    deciding = behaviour.deciding_hash
    if behaviour.compare == Compare.HASH and not (deciding and deciding.recipe):
        raise field["hashes"].error("must start with one that has a recipe, to compare by")
    if behaviour.holds_pods and not behaviour.pod_record:
        raise field["holdsPods"].error("needs a restartsBy with a record, to compare its pods by")
    return behaviour


def _members(field: Field, readers: Mapping[str, _Read]) -> dict[str, Any]:
    """The members of a map, read and under their Python names."""
    return {
        re.sub("([A-Z])", r"_\1", key).lower(): readers[key](member)
        for key, member in field.members(readers).items()
    }


@cache
def _readers(kind: Any) -> dict[str, _Read]:
    """A reader for each key of a dataclass in `model`. Its fields' types say how to read them."""
    return {
        re.sub("_(.)", lambda letter: letter[1].upper(), each.name): _NARROWED.get(each.name)
        or partial(_read, each.type)
        for each in dataclasses.fields(kind)
        if each.name not in _DERIVED
    }


def _read(kind: Any, field: Field) -> Any:
    """The field's value, as the type `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in _PLAIN:
        return _PLAIN[kind](field)
    if origin is UnionType:  # with None, which only a key that is left out gives
        return _read(arguments[0], field)
    if origin is tuple:
        return field.each(partial(_read, arguments[0]))
    if origin is Mapping:
        return {key: _read(arguments[1], member) for key, member in field.members().items()}
    return field.choice(list(kind)) if issubclass(kind, Enum) else _record(kind, field)


def _record(kind: Any, field: Field) -> Any:
    if not (members := _members(field, _readers(kind))):
        raise field.error(f"is empty; valid keys: {', '.join(_readers(kind))}")
    for declared in dataclasses.fields(kind):
        required = declared.default is declared.default_factory  # both are MISSING
        if required and declared.name not in members:
            raise field[declared.name].error("is missing")
    return kind(**members)


def _compare_option(field: Field) -> str:
    field.parsed(objectmatcher.check_option)
    return field.text()


def _holds(field: Field) -> dict[str, Object]:
    for kind, patch in field.members().items():
        if "." not in kind:
            raise patch.error("needs its API group, as in Cluster.example.com")
        if not patch.members(("metadata", "spec")):
            raise patch.error("is empty; write the merge patch, such as {spec: {paused: true}}")
        patch["metadata"].otherwise({}).members(("annotations", "labels"))
    return field.mapping()


def _pattern(field: Field) -> re.Pattern[str]:
    try:
        return re.compile(field.word())
    except re.error as error:
        raise field.error(f"is no regular expression: {error}") from error


def _positive(field: Field) -> int:
    if field.number() < 1:
        raise field.error("must be at least 1")
    return field.number()


def _call(field: Field) -> int | str:
    if field.value in _POD_CALLS:
        return field.text()
    if type(field.value) is int and 1 <= field.value <= 65535:
        return field.value
    choices = f"a port from 1 to 65535, {', '.join(_POD_CALLS)}"
    raise field.error(f"cannot be {field.value!r}; valid choices: {choices}")


def _restart_rule(field: Field) -> restarts.RestartRule:
    if not isinstance(field.value, dict):
        if field.value != "template":
            raise field.error("must be template, or a map with record, ownerState or podState")
        return restarts.RestartRule()
    rule: restarts.RestartRule = _record(restarts.RestartRule, field)
    if len(field.value) > 1:
        raise field.error(f"has {' and '.join(field.value)}; keep the one that decides")
    has_fields = {"fields", "unordered", "exceptions"} & set(field.value.get("record", ()))
    if rule.record and rule.record.holds == restarts.Content.VALUE and has_fields:
        raise field["record"]["holds"].error("must be pod-spec or pod, for it to have fields")
    return rule


def _path_values(field: Field) -> tuple[tuple[paths.Path, Any], ...]:
    return tuple(
        (replace(member, value=key).field_path(), member.value)
        for key, member in field.members().items()
    )


_PLAIN: dict[object, _Read] = {
    str: Field.word,
    bool: Field.flag,
    int: Field.number,
    paths.Path: Field.field_path,
    re.Pattern[str]: _pattern,
    restarts.Condition: _path_values,
    restarts.RestartRule: _restart_rule,
    Mapping[str, Object]: _holds,
}
# The fields that take less than their type allows.
_NARROWED: dict[str, _Read] = {
    "at_a_time": _positive,
    "compare_options": lambda field: field.each(_compare_option),
    "compares": lambda field: field.choice(["meaning", "bytes"]),
    "harmless_calls": lambda field: field.each(_call),
    "kinds": Field.members,
    "recipe": lambda field: field.choice(recipes.NAMES),
    "rollout": lambda f: f.choice([model.KUBERNETES, *known.ROLLOUT_RULES, model.UNMODELLED]),
}
# No document sets these.
_DERIVED = ("family", "default", "is_stated")
_HEAD = dict.fromkeys(("apiVersion", "kind", "extends"), Field.word) | _readers(Profile)
_BEHAVIOUR = _readers(Behaviour)
