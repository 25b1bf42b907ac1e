"""Containers that the new version no longer renders, with their volumes and mounts."""

from collections.abc import Collection

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.operators import fixes
from kubectl_rollsafe.operators.fixes import Fix, Fixed


def keep(template: Object, running: Object, names: Collection[str]) -> Fixed:
    """The template with the named containers of `running` put back, and their volumes."""
    result = objects.clone(template)
    spec, live = result.get("spec") or {}, objects.clone(running.get("spec") or {})
    # One that has become an init container, or stopped being one, has moved and is not dropped.
    missing = set(names) - {container.get("name") for container in _containers(spec)}
    dropped = [container for container in _containers(live) if container.get("name") in missing]
    used = {
        use.get("name")
        for container in dropped
        for field in ("volumeMounts", "volumeDevices")
        for use in fixes.entries(container, field)
    }
    volumes = (used & _names(live, "volumes")) - _names(spec, "volumes")
    made = []
    for group in podspecs.CONTAINER_LISTS:
        before = {c.get("name"): c for c in fixes.entries(live, group)}
        for container in fixes.entries(spec, group):
            at = ("spec", group, Match("name", str(container.get("name"))), "volumeMounts")
            old = before.get(container.get("name"))
            made += _put_back(container, old, at, "mountPath", volumes, "a legacy volume's mount")
        made += _put_back(spec, live, ("spec", group), "name", missing, "the legacy container")
    made += _put_back(spec, live, ("spec", "volumes"), "name", volumes, "a legacy volume")
    return result, made


def _containers(spec: Object) -> list[Object]:
    return [entry for group in podspecs.CONTAINER_LISTS for entry in fixes.entries(spec, group)]


def _names(holder: Object, field: str) -> set[object]:
    return {entry.get("name") for entry in fixes.entries(holder, field)}


def _put_back(
    holder: Object, live: Object | None, path: Path, key: str, names: Collection[object], what: str
) -> list[Fix]:
    """Puts the live entries of these names into the holder's list, where it lacks their key."""
    field = str(path[-1])
    own = fixes.entries(holder, field)
    keys = [entry.get(key) for entry in own]
    running = [
        (entry.get(key), entry)
        for entry in fixes.entries(live, field)
        if entry.get(key) in keys or entry.get("name") in names
    ]
    added = [value for value, _ in running if value not in keys]
    if added:
        holder[field] = fixes.interleaved(own, keys, running)
    return [Fix((*path, Match(key, str(value))), f"kept {what}") for value in added]
