"""The parts of an object that record its history and say nothing about what it should be."""

from collections.abc import Iterable

from kubectl_rollsafe.kube import lastapplied, objects, wellknown
from kubectl_rollsafe.kube.objects import Object

_SERVER_METADATA = frozenset(
    {"creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"}
)
_ANNOTATIONS = frozenset(
    {
        lastapplied.ANNOTATION,
        wellknown.DEPLOYMENT_REVISION,
        wellknown.TEMPLATE_GENERATION,
    }
)


def unmanaged(obj: Object) -> Object:
    """The object without its managedFields, which are most of its size."""
    return objects.without(obj, "metadata", "managedFields")


def without_server_fields(obj: Object) -> Object:
    """The object without its status, and the metadata that only a server sets."""
    metadata = {k: v for k, v in obj.get("metadata", {}).items() if k not in _SERVER_METADATA}
    return {**objects.without(obj, "status"), "metadata": metadata}


def stripped(obj: Object, records: Iterable[str] = ()) -> Object:
    """The object without its server fields, and the annotations that keep books.

    `records` are further annotations in which a writer keeps its own.
    """
    dropped = _ANNOTATIONS.union(records)
    kept = {k: v for k, v in objects.annotations(obj).items() if k not in dropped}
    bare = objects.without(without_server_fields(obj), "metadata", "annotations")
    return objects.with_value(bare, ("metadata", "annotations"), kept) if kept else bare
