"""Wave, which keeps a hash of a workload's config in its template, and renews it if it differs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import watchers
from kubectl_rollsafe.operators.known.vendor import Vendor
from kubectl_rollsafe.operators.watchers import Cluster, ConfigEdit, Trigger

_OPT_IN = "wave.pusher.com/update-on-config-change"
_EXTRA = {
    "ConfigMap": "wave.pusher.com/extra-configmaps",
    "Secret": "wave.pusher.com/extra-secrets",
}


class _Child(NamedTuple):
    key: Key
    # None is all of them.
    files: frozenset[str] | None
    required: bool


@dataclass(frozen=True)
class Wave:
    cluster: Cluster
    edits: Mapping[Key, ConfigEdit]

    def outsiders(self) -> Iterator[Object]:
        for kind in kinds.ROLLING if self.edits else ():
            for workload in filter(_is_watched, self.cluster.everywhere(kind)):
                if any(child.key in self.edits for child in _extras(workload)):
                    yield workload

    def triggers(self, before: Object, after: Object) -> Iterator[Trigger]:
        if not _is_watched(after):
            return
        found = list(self._differences(before, after))
        # While something that the pods require is missing, it stamps nothing.
        if found and not any(map(self._is_missing, _children(after))):
            yield from found

    def _differences(self, before: Object, after: Object) -> Iterator[Trigger]:
        if not _is_watched(before):
            yield Trigger(None, field=("metadata", "annotations", _OPT_IN))
            return
        old, new = _selections(before), _selections(after)
        for key in old | new:
            edit = self.edits.get(key)
            if edit and key in new and (new[key] is None or edit.files & (new[key] or set())):
                yield Trigger(edit, new[key])
            elif edit and key in new and not (edit.before and edit.after):
                yield Trigger(edit)
            elif old.get(key, ()) != new.get(key, ()) and self._exists(key):
                yield Trigger(None, field=("metadata", "annotations", _EXTRA[key.kind]))

    def _exists(self, key: Key) -> bool:
        try:
            return key in self.edits or self.cluster.get(key) is not None
        except UndecidedError:
            return True

    def _is_missing(self, child: _Child) -> bool:
        if not child.required:
            return False
        try:
            edit = self.edits.get(child.key)
            config = edit.after if edit else self.cluster.get(child.key)
        except UndecidedError:
            return False
        return config is None or not watchers.content(config).keys() >= (child.files or set())


def _is_watched(workload: Object) -> bool:
    row = kinds.of(workload)
    return bool(row and row.revisions) and objects.annotations(workload).get(_OPT_IN) == "true"


def _selections(workload: Object) -> dict[Key, frozenset[str] | None]:
    found: dict[Key, frozenset[str] | None] = {}
    for key, files, _ in _children(workload):
        held = found.get(key, frozenset())
        found[key] = None if held is None or files is None else held | files
    return found


def _children(workload: Object) -> Iterator[_Child]:
    """The config that Wave hashes: none of init containers, and `items` only if projected."""
    spec = podspecs.template(workload).get("spec") or {}
    volumes = spec.get("volumes") or ()
    plain = {"volumes": [volume for volume in volumes if "projected" not in volume]}
    projected = [volume for volume in volumes if "projected" in volume]
    uses = [
        *(use._replace(keys=None) for use in podspecs.config_uses(plain)),
        *podspecs.config_uses({"volumes": projected, "containers": spec.get("containers")}),
    ]
    for use in uses:
        key = Key("", use.kind, objects.namespace(workload), use.name)
        yield _Child(key, use.keys, not use.optional)
    yield from _extras(workload)


def _extras(workload: Object) -> Iterator[_Child]:
    for kind, annotation in _EXTRA.items():
        # It trims no spaces, so a name after ", " is never found.
        for entry in (objects.annotations(workload).get(annotation) or "").split(","):
            namespace, _, name = entry.rpartition("/")
            if name and entry == entry.strip() and "/" not in namespace:
                key = Key("", kind, namespace or objects.namespace(workload), name)
                yield _Child(key, None, required=False)


VENDOR = Vendor(config_watchers={"Wave": Wave})
