"""How server-side apply divides a value into fields that can be owned one by one.

Built-in kinds take this from the type table and custom resources from their schema. Without the
schema, the object's own managedFields show how the server has divided it so far.
"""

from collections.abc import Mapping
from functools import cache

from kubectl_rollsafe.kube import fieldsets, gotypes
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import schemas


class Shape:
    """The shape of an undescribed value: maps are divided by key, lists are atomic."""

    atomic_map = False
    list_type = "atomic"
    # The key fields of a list of type "map", each with its default or None.
    keys: Mapping[str, object] = {}

    def declares(self, name: str) -> bool:
        """Whether `name` is a field of a struct, rather than a key of a map."""
        return False

    def child(self, name: str) -> "Shape":
        return _UNDESCRIBED

    def item(self) -> "Shape":
        return _UNDESCRIBED


_UNDESCRIBED = Shape()


def of(live: Object, minor: int | None, crd: Object | None) -> Shape:
    if gotype := gotypes.of(live, minor):
        return _typed(gotype)
    metadata = _typed(gotypes.named("ObjectMeta", minor))
    if schema := schemas.of(live, crd):
        return _Described(schema, metadata, resource=True)
    fields = {field for entry in fieldsets.entries(live) for field in fieldsets.decode(entry)}
    return _Observed(fieldsets.encode(fields), metadata)


class _Typed(Shape):
    def __init__(self, gotype: GoType, field: gotypes.GoField | None) -> None:
        self._type = gotype.target
        self._fields = self._type.fields
        self._children: dict[str, Shape] = {}
        self.atomic_map = field.atomic if field else self._type.atomic
        if field and self._type.kind == "slice":
            self.list_type = field.list_type
            members = self._type.elem.target.fields
            self.keys = {key: members[key].default for key in field.list_keys}

    def declares(self, name: str) -> bool:
        return name in self._fields

    def child(self, name: str) -> Shape:
        if self._type.kind == "map":
            return self.item()
        if name not in self._fields:
            return _UNDESCRIBED
        if name not in self._children:
            self._children[name] = _Typed(self._fields[name].type, self._fields[name])
        return self._children[name]

    def item(self) -> Shape:
        return _typed(self._type.elem) if self._type.kind in ("slice", "map") else _UNDESCRIBED


@cache
def _typed(gotype: GoType) -> Shape:
    return _Typed(gotype, None)


class _Described(Shape):
    def __init__(self, schema: Object, metadata: Shape, resource: bool = False) -> None:
        self._schema = schema
        self._metadata = metadata
        self._properties = schema.get("properties") or {}
        self._resource = resource or bool(schema.get("x-kubernetes-embedded-resource"))
        self.atomic_map = schema.get("x-kubernetes-map-type") == "atomic"
        self.list_type = schema.get("x-kubernetes-list-type", "atomic")
        members = (schema.get("items") or {}).get("properties") or {}
        self.keys = {
            key: members.get(key, {}).get("default")
            for key in schema.get("x-kubernetes-list-map-keys", ())
        }

    def declares(self, name: str) -> bool:
        return name in self._properties or (self._resource and name in schemas.RESOURCE_FIELDS)

    def child(self, name: str) -> Shape:
        if self._resource and name == "metadata":
            return self._metadata
        return self._below(schemas.member(self._schema, name))

    def item(self) -> Shape:
        return self._below(self._schema.get("items"))

    def _below(self, schema: Object | None) -> Shape:
        return _Described(schema, self._metadata) if schema else _UNDESCRIBED


class _Observed(Shape):
    """A shape read from managedFields.

    A map that is owned only as a whole counts as atomic, which errs towards seeing a change.
    """

    def __init__(self, tree: Object, metadata: Shape | None = None) -> None:
        self._tree = tree
        self._metadata = metadata
        self.atomic_map = not tree and not metadata
        keyed = [fieldsets.payload(element) for element in tree if element.startswith("k:")]
        self.keys = {name: None for key in keyed if isinstance(key, dict) for name in key}
        if self.keys:
            self.list_type = "map"
        elif any(element.startswith("v:") for element in tree):
            self.list_type = "set"

    def declares(self, name: str) -> bool:
        return bool(self._tree.get(f"f:{name}")) or self._metadata is not None

    def child(self, name: str) -> Shape:
        if self._metadata and name == "metadata":
            return self._metadata
        below = self._tree.get(f"f:{name}")
        return _UNDESCRIBED if below is None else _Observed(below)

    def item(self) -> Shape:
        items = (fieldsets.decode({"fieldsV1": below}) for below in self._tree.values())
        tree = fieldsets.encode({field for fields in items for field in fields})
        return _Observed(tree) if tree else _UNDESCRIBED
