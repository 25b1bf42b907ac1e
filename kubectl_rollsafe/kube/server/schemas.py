"""What a CustomResourceDefinition's schema does to its objects: pruning, defaults and checks.

Patterns, formats, `oneOf` and CEL rules are left to the server, but for the rule `self == oldSelf`.
"""

from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.kube.server.refusals import Problem

RESOURCE_FIELDS = ("apiVersion", "kind", "metadata")

PRESERVES = "x-kubernetes-preserve-unknown-fields"
_TYPES: dict[str, type | tuple[type, ...]] = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": (int, float),
}
_SIZES: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


def version(obj: Object, crd: Object | None) -> Object | None:
    """The entry of `spec.versions` that the object is written in."""
    name = obj.get("apiVersion", "").rpartition("/")[2]
    versions: list[Object] = objects.dig(crd, "spec", "versions") or []
    return next((entry for entry in versions if entry.get("name") == name), None)


def of(obj: Object, crd: Object | None) -> Object | None:
    schema: Object | None = objects.dig(version(obj, crd), "schema", "openAPIV3Schema")
    return schema


def member(schema: Object, name: str) -> Object | None:
    """The schema of a map's member, or None if it is not declared."""
    found = (schema.get("properties") or {}).get(name, schema.get("additionalProperties"))
    return {PRESERVES: True} if found is True else found if isinstance(found, dict) else None


def conform(obj: Object, schema: Object) -> Object:
    """A copy without undeclared fields and forbidden nulls, and with the defaults."""
    conformed: Object = _conformed(obj, schema, resource=True)
    return conformed


def _conformed(value: Any, schema: Object, resource: bool = False, preserve: bool = False) -> Any:
    preserve = preserve or bool(schema.get(PRESERVES))
    if isinstance(value, list):
        items = schema.get("items") or {}
        entries = (items.get("default") if _is_unset(entry, items) else entry for entry in value)
        return [_conformed(entry, items, preserve=preserve) for entry in entries]
    if not isinstance(value, dict):
        return value
    resource = resource or bool(schema.get("x-kubernetes-embedded-resource"))
    result = {}
    for name, child in value.items():
        below = member(schema, name)
        if (resource and name in RESOURCE_FIELDS) or (below is None and preserve):
            result[name] = child
        elif below is not None and not _is_unset(child, below):
            result[name] = _conformed(child, below)
        elif below is not None and below.get("default") is not None:
            result[name] = _conformed(below["default"], below)
    for name, below in (schema.get("properties") or {}).items():
        if name not in result and below.get("default") is not None:
            result[name] = _conformed(below["default"], below)
    return result


def _is_unset(value: Any, schema: Object) -> bool:
    return value is None and not schema.get("nullable")


def _walk(value: Any, schema: Object, at: Path = ()) -> Iterator[tuple[Path, Any, Object]]:
    """Every value that has a schema of its own."""
    yield at, value, schema
    if isinstance(value, dict):
        for name, child in value.items():
            if (below := member(schema, name)) is not None and (at or name != "metadata"):
                yield from _walk(child, below, (*at, name))
    elif isinstance(value, list) and (items := schema.get("items")):
        keys = schema.get("x-kubernetes-list-map-keys") or []
        for position, entry in enumerate(value):
            key = objects.dig(entry, keys[0]) if len(keys) == 1 else None
            step = position if key is None else Match(keys[0], str(key))
            yield from _walk(entry, items, (*at, step))


def undeclared(obj: Object, root: Object) -> Iterator[Path]:
    """Fields that an update would prune. An apply is refused over them."""
    for at, value, schema in _walk(obj, root):
        if isinstance(value, dict) and schema.get("properties") and not schema.get(PRESERVES):
            resource = not at or schema.get("x-kubernetes-embedded-resource")
            for name in value:
                if member(schema, name) is None and not (resource and name in RESOURCE_FIELDS):
                    yield (*at, name)


def stray_nulls(obj: Object, root: Object) -> Iterator[Path]:
    """Nulls that an update would prune. They get an apply refused, even those it made itself."""
    for at, value, schema in _walk(obj, root):
        if _is_unset(value, schema) and "type" in schema and schema.get("default") is None:
            yield at


def problems(obj: Object, root: Object) -> Iterator[Problem]:
    for at, value, schema in _walk(obj, root):
        if value is None and schema.get("nullable"):
            continue
        if not _has_type(value, schema):
            yield at, f"must be of type {schema.get('type', 'integer or string')}"
            continue
        if "enum" in schema and value not in schema["enum"]:
            yield at, f"must be one of {', '.join(map(str, schema['enum']))}"
        yield from ((at, note) for note in _bounds(value, schema))
        if isinstance(value, dict):
            missing = (name for name in schema.get("required", ()) if name not in value)
            yield from (((*at, name), "is required") for name in missing)
        elif isinstance(value, list) and _repeats(value, schema):
            yield at, "holds an entry twice"


def _has_type(value: Any, schema: Object) -> bool:
    if schema.get("x-kubernetes-int-or-string"):
        return type(value) in (int, str)
    wanted = schema.get("type", "")
    if isinstance(value, bool) and wanted:
        return bool(wanted == "boolean")
    if isinstance(value, float) and wanted == "integer":
        return value.is_integer()
    return isinstance(value, _TYPES.get(wanted, object))


def _bounds(value: Any, schema: Object) -> Iterator[str]:
    if unit := _SIZES.get(type(value)):
        if len(value) < schema.get(f"min{unit}", 0):
            yield f"must have a length of at least {schema[f'min{unit}']}"
        if len(value) > schema.get(f"max{unit}", len(value)):
            yield f"must have a length of at most {schema[f'max{unit}']}"
    elif type(value) in (int, float):
        low, high = schema.get("minimum"), schema.get("maximum")
        if low is not None and (value < low or (value == low and schema.get("exclusiveMinimum"))):
            yield f"is below its minimum of {low}"
        if high is not None and (
            value > high or (value == high and schema.get("exclusiveMaximum"))
        ):
            yield f"is above its maximum of {high}"


def _repeats(entries: list[Any], schema: Object) -> bool:
    if keys := schema.get("x-kubernetes-list-map-keys"):
        entries = [[objects.dig(entry, key) for key in keys] for entry in entries]
    elif schema.get("x-kubernetes-list-type") != "set":
        return False
    return len(set(map(repr, entries))) < len(entries)


def frozen_changes(old: Object, new: Object, root: Object) -> Iterator[tuple[Path, Any, Any]]:
    """Changed values that the rule `self == oldSelf` guards. It holds only while both exist."""
    before = {at: value for at, value, schema in _walk(old, root) if _is_frozen(schema)}
    for at, value, schema in _walk(new, root) if before else ():
        # CEL compares sets and keyed lists without regard to order.
        unordered = isinstance(value, list) and schema.get("x-kubernetes-list-type") != "atomic"
        if at not in before or objects.same(before[at], value):
            continue
        if not (unordered and sorted(map(repr, value)) == sorted(map(repr, before[at] or []))):
            yield at, before[at], value


def _is_frozen(schema: Object) -> bool:
    rules = (rule.get("rule", "") for rule in schema.get("x-kubernetes-validations") or ())
    return any(rule.replace(" ", "") in ("self==oldSelf", "oldSelf==self") for rule in rules)
