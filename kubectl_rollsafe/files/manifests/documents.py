"""Documents into objects: Lists unwrapped, and the shapes checked that all later code relies on."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests.streams import Parsed
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

_TEXT_FIELDS = ("name", "generateName", "namespace", "uid", "resourceVersion")
_OWNER_FIELDS = ("apiVersion", "kind", "name", "uid")


@dataclass(frozen=True)
class HelmOutput:
    """What Helm's output says of the release that it would write."""

    name: str
    namespace: str
    revision: int
    status: str
    server_side: bool | None
    """None where the output does not show the apply method."""
    crds: tuple["Document", ...] = dataclasses.field(default=(), compare=False, repr=False)
    """Those in the chart's own `crds/`, which only `-o json` and `-o yaml` show."""
    values: Object = dataclasses.field(default_factory=dict, compare=False, repr=False)
    """The chart's, with the user's laid over them. Only those two formats show them too."""
    version: str | None = None
    """That of the chart, in the same two formats."""

    @property
    def is_install(self) -> bool:
        return self.status == "pending-install"


@dataclass(frozen=True)
class Document:
    """One object of the input, and where it came from."""

    obj: Object
    origin: str
    """`file:line`, and for an item of a JSON List its index too."""
    list_metadata: Object | None = None
    """The enclosing List's top-level fields, less `items`."""
    release: HelmOutput | None = None
    """Set for the objects and hooks of a `helm upgrade --dry-run`."""
    template: str | None = None
    """The chart's file that it was rendered from, as `CHART/templates/NAME`."""


def unwrap(parsed: Parsed, name: str) -> Iterator[Document]:
    """The object, or each item of a List. Raises `InputError` for anything else."""
    origin = f"{name}:{parsed.line}"
    value = parsed.value
    _refuse(_type_problem(value), origin)
    # kubectl takes anything with `items` for a list, whatever its kind.
    if "items" not in value:
        _refuse(_metadata_problem(value), origin)
        yield Document(value, origin)
        return
    items = [] if value["items"] is None else value["items"]
    if not isinstance(items, list):
        raise InputError(f"{origin}: items must be a list")
    if objects.dig(value, "metadata", "continue"):
        raise InputError(f"{origin}: this is one page of a longer list (metadata.continue is set)")
    envelope = {key: field for key, field in value.items() if key != "items"}
    implied = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
    for index, item in enumerate(items):
        place = (
            f"{name}:{parsed.item_lines[index]}"
            if len(parsed.item_lines) == len(items)
            else f"{origin} items[{index}]"
        )
        if isinstance(item, dict) and not item.get("kind") and not item.get("apiVersion"):
            item = {**implied, **item, **implied}
        _refuse(_type_problem(item), place)
        if isinstance(item.get("items"), list):
            raise InputError(f"{place}: a List cannot hold another List")
        _refuse(_metadata_problem(item), place)
        yield Document(item, place, envelope)


def _refuse(problem: str | None, origin: str) -> None:
    if problem:
        raise InputError(f"{origin}: {problem}")


def _type_problem(value: Any) -> str | None:
    if not isinstance(value, dict):
        return f"expected a Kubernetes object, found {_described(value)}"
    missing = [field for field in ("apiVersion", "kind") if value.get(field) in (None, "")]
    if missing:
        return f"the object has no {' and no '.join(missing)}"
    if not isinstance(value["kind"], str):
        return "kind must be a string"
    if not isinstance(value["apiVersion"], str) or value["apiVersion"].count("/") > 1:
        return "apiVersion must be VERSION or GROUP/VERSION"
    return None


def _described(value: Any) -> str:
    if isinstance(value, list):
        return "a list (wrap it in a v1 List)"
    if ":\xa0" in str(value):
        return "text with a no-break space after a colon"
    if str(value).startswith(("//", "/*")):
        return "a comment, which JSON does not allow"
    return "a single value"


def _metadata_problem(obj: Object) -> str | None:
    metadata = {} if obj.get("metadata") is None else obj["metadata"]
    if not isinstance(metadata, dict):
        return "metadata must be a map"
    for field in _TEXT_FIELDS:
        if not _is_text(metadata.get(field)):
            return f"metadata.{field} must be a string: quote it"
    if not metadata.get("name") and not metadata.get("generateName"):
        return "the object has no metadata.name"
    for field in ("labels", "annotations"):
        if not isinstance(metadata.get(field), dict | None):
            return f"metadata.{field} must be a map"
        if not all(map(_is_text, (metadata.get(field) or {}).values())):
            return f"metadata.{field} must hold strings: quote numbers and booleans"
    if not _is_list_of_maps(metadata.get("ownerReferences"), _OWNER_FIELDS):
        return "metadata.ownerReferences must be a list of references"
    if not _is_list_of_maps(metadata.get("managedFields"), ()):
        return "metadata.managedFields must be a list of maps"
    return None


def _is_text(value: Any) -> bool:
    return value is None or isinstance(value, str)


def _is_list_of_maps(value: Any, text_fields: tuple[str, ...]) -> bool:
    if not isinstance(value, list):
        return value is None
    return all(
        isinstance(entry, dict) and all(isinstance(entry.get(f, ""), str) for f in text_fields)
        for entry in value
    )
