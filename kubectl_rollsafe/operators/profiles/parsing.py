"""A profile document into a `Profile`, or a refusal that names the key and the valid choices."""

import dataclasses
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.kube import mergepatch, objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import known, objectmatcher
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles import model
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, Profile

_POD_CALLS = ("exec", "attach", "portforward", "log", "proxy")

_Read = Callable[[Field], Any]


def parse(document: Field, bases: Mapping[str, Object]) -> Profile:
    """`bases` are the documents that `extends` may name."""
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
    head = {k: values[k] for k in ("description", "match", "pause") if k in values}
    default = _behaviour(replace(document, value=shared))
    return Profile(name, family, default=default, kinds=kinds, **head)


def _behaviour(field: Field) -> Behaviour:
    behaviour = Behaviour(**_members(field, _BEHAVIOUR))
    if behaviour.keeps_record and not behaviour.annotation:
        raise field["annotation"].error(f"is needed by compare: {behaviour.compare}")
    deciding = behaviour.deciding_hash
    if behaviour.compare == Compare.HASH and not (deciding and deciding.recipe):
        raise field["hashes"].error("must start with one that has a recipe, to compare by")
    return behaviour


def _members(field: Field, readers: Mapping[str, _Read]) -> dict[str, Any]:
    """The members of a map, read and under their Python names."""
    return {
        re.sub("([A-Z])", r"_\1", key).lower(): readers[key](member)
        for key, member in field.members(readers).items()
    }


def _choice(choices: Collection[Any]) -> _Read:
    return lambda field: field.choice(choices)


def _list(read: _Read) -> _Read:
    return lambda field: field.each(read)


def _map(read: _Read) -> _Read:
    return lambda field: {key: read(member) for key, member in field.members().items()}


def _record(kind: Any, /, **readers: _Read) -> _Read:
    def read(field: Field) -> Any:
        members = _members(field, readers)
        if not members:
            raise field.error(f"is empty; valid keys: {', '.join(readers)}")
        for declared in dataclasses.fields(kind):
            required = declared.default is declared.default_factory  # both are MISSING
            if required and declared.name not in members:
                raise field[declared.name].error("is missing")
        return kind(**members)

    return read


def _compare_option(field: Field) -> str:
    field.parsed(objectmatcher.check_option)
    return field.text()


def _call(field: Field) -> int | str:
    if field.value in _POD_CALLS:
        return field.text()
    if type(field.value) is int and 1 <= field.value <= 65535:
        return field.value
    choices = f"a port from 1 to 65535, {', '.join(_POD_CALLS)}"
    raise field.error(f"cannot be {field.value!r}; valid choices: {choices}")


def _defaults(field: Field) -> tuple[tuple[paths.Path, Any], ...]:
    return tuple(
        (replace(member, value=key).field_path(), member.value)
        for key, member in field.members().items()
    )


_HEAD: dict[str, _Read] = {
    "apiVersion": Field.word,
    "kind": Field.word,
    "name": Field.word,
    "extends": Field.word,
    "description": Field.word,
    "match": _list(
        _record(model.Matcher, labels=_map(Field.word), owner=Field.word, kind=Field.word)
    ),
    "pause": _map(Field.word),
    "kinds": Field.members,
}
_BEHAVIOUR: dict[str, _Read] = {
    "pairBy": _list(Field.word),
    "compare": _choice(list(Compare)),
    "annotation": Field.word,
    "compareOptions": _list(_compare_option),
    "ignore": _list(Field.field_path),
    "mergeTolerations": Field.flag,
    "hashes": _list(
        _record(
            model.StoredHash,
            path=Field.field_path,
            holder=_choice(list(model.Holder)),
            recipe=_choice(recipes.NAMES),
            apiMinor=Field.number,
        )
    ),
    "write": _choice(list(model.WriteMode)),
    "fieldManager": Field.word,
    "forceConflicts": Field.flag,
    "sets": _list(Field.field_path),
    "merges": _list(Field.field_path),
    "keep": _list(Field.field_path),
    "keepIfUnset": _list(Field.field_path),
    "recreateOnRefusal": Field.flag,
    "recreateWhen": _record(
        model.Triggers,
        terminated=Field.flag,
        ownerSelector=Field.field_path,
        ownerState=Field.field_path,
        settledState=Field.word,
    ),
    "rollout": _choice([model.KUBERNETES, *known.ROLLOUT_RULES, model.UNMODELLED]),
    "workload": _record(
        model.Workload,
        compares=_choice(["meaning", "bytes"]),
        templateFrom=Field.field_path,
        restartAt=Field.field_path,
        **dict.fromkeys(
            ("paused", "partition", "policy", "pace", "unmodelled"), _list(Field.field_path)
        ),
    ),
    "runsPods": Field.flag,
    "defaults": _defaults,
    "legacyContainers": _list(Field.word),
    "sections": _list(Field.word),
    "restartStamps": _list(Field.word),
    "harmlessCalls": _list(_call),
    "config": _record(
        model.ConfigRule,
        effect=_choice(list(model.ConfigEffect)),
        files=_list(Field.word),
        dynamicSettings=_list(Field.word),
    ),
}
