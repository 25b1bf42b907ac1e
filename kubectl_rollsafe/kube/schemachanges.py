"""What a new version of a CRD's schema could do to a resource that fits the old one."""

import re
from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.server import schemas

_RULES = "x-kubernetes-validations"
# For people, or for how an apply merges.
_REMARKS = ("description", "title", "example", "externalDocs", "x-kubernetes-map-type")
_LOWER = ("minimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "maxLength", "maxItems", "maxProperties")
# Only a server can say whether a value meets these.
_UNMODELLED = (_RULES, "format", "allOf", "anyOf", "oneOf", "not", "multipleOf")
# Taking one of these away only ever lets more through.
_CHECKS = (
    *(*_LOWER, *_UPPER, *_UNMODELLED, "enum", "required", "pattern"),
    *(
        "exclusiveMinimum",
        "exclusiveMaximum",
        "x-kubernetes-list-type",
        "x-kubernetes-list-map-keys",
    ),
)


def is_looser(old: Any, new: Any) -> bool:
    """Whether every value that fits the old schema is sure to stay as it is under the new one."""
    if old == new or not (isinstance(old, dict) and isinstance(new, dict)):
        return bool(old == new)
    return all(
        _is_looser_in(word, old, new) for word in old | new if old.get(word) != new.get(word)
    )


def _is_looser_in(word: str, old: Object, new: Object) -> bool:
    was, now = old.get(word), new.get(word)
    if word in _REMARKS or (word in _CHECKS and now is None):
        return True
    if word == "properties":
        was, now = was or {}, now or {}
        is_closed = not (old.get(schemas.PRESERVES) or old.get("additionalProperties"))
        added = all(is_closed and "default" not in now[name] for name in now.keys() - was.keys())
        return added and all(is_looser(was[name], now.get(name)) for name in was)
    if word in ("items", "additionalProperties"):
        return is_looser(was, now)
    if word in ("enum", "required"):
        few, many = (was, now) if word == "enum" else (now, was)
        return few is not None and all(each in (many or ()) for each in few)
    if word in (*_LOWER, *_UPPER):
        return was is not None and bool(now <= was if word in _LOWER else now >= was)
    if word == _RULES:
        return _rules(new) <= _rules(old)
    return (word, now) in (
        ("nullable", True),
        (schemas.PRESERVES, True),
        ("x-kubernetes-list-type", "atomic"),
    )


def unchecked(value: Any, old: Object, new: Object, at: Path = ()) -> Iterator[Path]:
    """The places at which a value meets a new check that only a server can run."""
    others = (word for word in _UNMODELLED[1:] if word in new and new[word] != old.get(word))
    if not _rules(new) <= _rules(old) or any(others) or _matches(value, old, new) is None:
        yield at
    for step, child, was, now in _children(value, old, new):
        yield from unchecked(child, was, now, (*at, step))


def mismatches(value: Any, old: Object, new: Object, at: Path = ()) -> Iterator[Path]:
    """The places at which a text does not match a new pattern."""
    if _matches(value, old, new) is False:
        yield at
    for step, child, was, now in _children(value, old, new):
        yield from mismatches(child, was, now, (*at, step))


def _children(
    value: Any, old: Object, new: Object
) -> Iterator[tuple[str | int, Any, Object, Object]]:
    if isinstance(value, dict):
        for name, child in value.items():
            if below := schemas.member(new, name):
                yield name, child, schemas.member(old, name) or {}, below
    elif isinstance(value, list) and new.get("items"):
        for position, child in enumerate(value):
            yield position, child, old.get("items") or {}, new["items"]


def _matches(value: Any, old: Object, new: Object) -> bool | None:
    """Whether the value fits a changed pattern. None for a syntax that only Go has."""
    pattern = new.get("pattern")
    if not (pattern and isinstance(value, str)) or pattern == old.get("pattern"):
        return True
    try:
        return None if "[:" in pattern else bool(re.search(pattern, value, re.ASCII))
    except re.error:
        return None


def _rules(schema: Object) -> set[str]:
    return {each.get("rule", "") for each in schema.get(_RULES) or ()}
