"""Who wrote a live object, and who wrote each field of it, as far as managedFields tell."""

from typing import Any

from kubectl_rollsafe.kube import fieldsets, lastapplied, objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import shapes, structured
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.known import deployers

# kubectl's other commands (edit, patch, label, rollout ...) touch an object that is someone else's.
_WHOLE_MANIFESTS = frozenset({"kubectl-client-side-apply", "kubectl-create", "kubectl-replace"})
# The commands with which a person changes a field of it.
BY_HAND = frozenset({"kubectl-edit", "kubectl-patch", "kubectl-set"})
# It fills in a token Secret, and so owns more of it than its writer does.
_FILLER = "kube-controller-manager"
_TOKEN = "kubernetes.io/service-account-token"
# No manager owns these.
_IDENTITY = {
    ("f:apiVersion",),
    ("f:kind",),
    ("f:metadata", "f:name"),
    ("f:metadata", "f:namespace"),
}


def principals(live: Object) -> list[Object]:
    """The managedFields entries of those who wrote the object, as against those who touched it."""
    entries = [e for e in fieldsets.entries(live) if e.get("manager") and not e.get("subresource")]
    if live.get("type") == _TOKEN:
        entries = [entry for entry in entries if entry["manager"] != _FILLER] or entries
    if len(entries) < 2:
        return entries
    sizes = [_size(entry.get("fieldsV1")) for entry in entries]
    # An apply owns no defaults, so it owns far less than an update of the same manifest.
    return [
        entry
        for entry, size in zip(entries, sizes, strict=True)
        if size * (4 if entry.get("operation") == "Apply" else 2) >= max(sizes)
    ]


def authors(live: Object, manager: str | None = None) -> set[str]:
    """The managers that stand for the writer. `manager` is one that the user has named."""
    everyone = {e.get("manager", "") for e in fieldsets.entries(live) if not e.get("subresource")}
    main = {entry["manager"] for entry in principals(live)}
    found = {name for name in main if not name.startswith("kubectl-")}
    return found | (everyone & {*_WHOLE_MANIFESTS, manager}) or main


def is_deployed(obj: Object) -> bool:
    """Whether a person or a deployment tool made it, as against an operator."""
    if objects.owner_reference(obj):
        return False
    if fieldsets.entries(obj):
        main = principals(obj)
        return bool(main) and all(entry["manager"].startswith(deployers.MANAGERS) for entry in main)
    return bool(helm.release_of(obj)) or lastapplied.ANNOTATION in objects.annotations(obj)


def owns(live: Object, managers: set[str], path: paths.Path) -> bool:
    """Whether one of the managers owns the field.

    Owning a bare `resources: {}` is not owning what admission then put into it.
    """
    structs = {
        path[:depth]
        for depth in range(1, len(path) + 1)
        if podspecs.is_hollow(path[depth - 1], {})
        and isinstance(paths.get(live, path[:depth]), dict)
    }
    return any(
        structs.isdisjoint(fieldsets.owned(live, manager))
        for manager in managers.intersection(fieldsets.managers(live, path))
    )


def editors(live: Object, path: paths.Path) -> list[str]:
    """Those who own a field and did not write the object."""
    main = {entry["manager"] for entry in principals(live)}
    owners = fieldsets.managers(live, path)
    return [] if main.intersection(owners) else owners


def is_injected(live: Object, path: paths.Path) -> bool:
    """Whether admission added the field.

    Its additions have no manager. Nor do defaults, except after an update.
    """
    updated = any(entry.get("operation") == "Update" for entry in principals(live))
    return updated and not fieldsets.managers(live, path)


def is_unclaimed(live: Object, path: paths.Path) -> bool:
    """Whether no manager owns the field. Without managedFields there is no telling: False."""
    tracked = any(not entry.get("subresource") for entry in fieldsets.entries(live))
    return tracked and not fieldsets.managers(live, path)


def before_admission(live: Object) -> Object:
    """The object without the fields that no manager owns. Without managedFields, all of it."""
    owned = {field for entry in fieldsets.entries(live) for field in fieldsets.decode(entry)}
    if not owned:
        return live
    kept = {field[:depth] for field in owned | _IDENTITY for depth in range(1, len(field) + 1)}
    shape = shapes.of(live, None, None)
    return dict(structured.remove(live, structured.fields(live, shape) - kept, shape))


def _size(tree: Any) -> int:
    return sum(1 + _size(member) for member in tree.values()) if isinstance(tree, dict) else 0
