"""Which parts of a live object are its writer's, as far as managedFields tell."""

from kubectl_rollsafe.kube import fieldsets, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import writers

# kubectl's other commands (edit, patch, label, rollout ...) touch an object that is someone else's.
_WHOLE_MANIFESTS = frozenset({"kubectl-client-side-apply", "kubectl-create", "kubectl-replace"})


def authors(live: Object, manager: str | None = None) -> set[str]:
    """The managers that stand for the writer. `manager` is one that the user has named."""
    everyone = {e.get("manager", "") for e in fieldsets.entries(live) if not e.get("subresource")}
    main = {entry["manager"] for entry in writers.principals(live)}
    found = {name for name in main if not name.startswith("kubectl-")}
    return found | (everyone & {*_WHOLE_MANIFESTS, manager}) or main


def owns(live: Object, managers: set[str], path: paths.Path) -> bool:
    """Owning a bare `resources: {}` is not owning what admission then put into it."""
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
