"""Which workloads Reloader restarts when a ConfigMap or Secret changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import kinds, objects, podspecs, selectors
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.known.reloader import settings
from kubectl_rollsafe.operators.known.reloader.settings import Settings
from kubectl_rollsafe.operators.watchers import Cluster, ConfigEdit, Trigger

_RELOADER = "reloader.stakater.com"
_ROLLOUT = GroupKind("argoproj.io", "Rollout")


@dataclass(frozen=True)
class Reloader:
    cluster: Cluster
    edits: Mapping[Key, ConfigEdit]

    def outsiders(self) -> Sequence[Object]:
        return ()

    def triggers(self, before: Object, after: Object) -> Iterator[Trigger]:
        """The edits that restart the workload. Its old and new forms both count, in a race."""
        if not self._noticed:
            return
        forms = [before] if after is before else [before, after]
        referenced = [set(_referenced(form)) for form in forms]
        for flags, noticed in self._noticed:
            edits = noticed.get(objects.namespace(before), {}) if _handles(flags, before) else {}
            # Without a list of names, only what it refers to can matter.
            is_open = any(_lists_names(flags, form) for form in forms)
            used = sorted(key for key in set().union(*referenced) if key in edits)
            for edit in edits.values() if is_open else map(edits.__getitem__, used):
                asks = zip(forms, (edit.key in keys for keys in referenced), strict=True)
                if any(_reloads(flags, form, edit, is_used=is_used) for form, is_used in asks):
                    yield Trigger(edit)

    @cached_property
    def _noticed(self) -> list[tuple[Settings, dict[str, dict[Key, ConfigEdit]]]]:
        """For each Reloader, the edits that it acts on, by namespace."""
        found = []
        for flags in settings.installed(self.cluster) if self.edits else ():
            edits: dict[str, dict[Key, ConfigEdit]] = {}
            for edit in self.edits.values():
                if _notices(flags, edit) and self._watches(flags, edit.key.namespace):
                    edits.setdefault(edit.key.namespace, {})[edit.key] = edit
            found.append((flags, edits))
        return found

    def _watches(self, flags: Settings, namespace: str) -> bool:
        if flags.namespace:
            return namespace == flags.namespace
        if namespace in flags.listed("namespaces-to-ignore"):
            return False
        if not (terms := flags.listed("namespace-selector")):
            return True
        try:
            return _selects(terms, self.cluster.get(Key("", "Namespace", "", namespace)) or {})
        except UndecidedError:
            return True


def _notices(flags: Settings, edit: ConfigEdit) -> bool:
    config = edit.after or edit.before or {}
    is_update = bool(edit.before and edit.after)
    return (
        (is_update or flags.is_on("reload-on-create" if edit.after else "reload-on-delete"))
        and not flags.flags.get("webhook-url")
        and f"{edit.key.kind.lower()}s" not in map(str.lower, flags.listed("resources-to-ignore"))
        and _selects(flags.listed("resource-label-selector"), config)
        and objects.annotations(config).get(f"{_RELOADER}/ignore") != "true"
    )


def _selects(terms: list[str], obj: Object) -> bool:
    """Whether the object meets the terms, which may also be `key:value` or `key:*`."""
    text = ",".join(term.removesuffix(":*").replace(":", "=") for term in terms)
    try:
        return selectors.parse(text).matches(objects.labels(obj))
    except InputError:
        return True


def _handles(flags: Settings, workload: Object) -> bool:
    row = kinds.of(workload)
    if row is None:
        return objects.group_kind(workload) == _ROLLOUT and flags.is_on("is-Argo-Rollouts")
    if row.is_task:
        return f"{row.kind.lower()}s" not in flags.listed("ignored-workload-types")
    return row.revisions is not None


def _list_annotation(flags: Settings, kind: str) -> str:
    return flags.flags.get(f"{kind}-annotation", f"{kind}.{_RELOADER}/reload")


def _lists_names(flags: Settings, workload: Object) -> bool:
    marks = objects.annotations(workload) | objects.annotations(podspecs.template(workload))
    return any(_list_annotation(flags, kind) in marks for kind in ("configmap", "secret"))


def _reloads(flags: Settings, workload: Object, edit: ConfigEdit, *, is_used: bool) -> bool:
    kind, name, own = edit.key.kind.lower(), edit.key.name, objects.annotations(workload)
    keys = [
        _list_annotation(flags, kind),
        flags.flags.get("auto-search-annotation", f"{_RELOADER}/search"),
        flags.flags.get("auto-annotation", f"{_RELOADER}/auto"),
        flags.flags.get(f"{kind}-auto-annotation", f"{kind}.{_RELOADER}/auto"),
    ]
    marks = own if own.keys() & keys else objects.annotations(podspecs.template(workload))
    patterns, search, *automatic = (marks.get(key) or "" for key in keys)
    if name in _names(own.get(f"{kind}s.exclude.{_RELOADER}/reload") or ""):
        return False
    if any(_fits(pattern, name) for pattern in _names(patterns)):
        return True
    match = flags.flags.get("search-match-annotation", f"{_RELOADER}/match")
    is_found = search == objects.annotations(edit.after or edit.before or {}).get(match) == "true"
    by_default = not any(automatic) and flags.is_on("auto-reload-all")
    return is_used and (is_found or by_default or any(map(settings.is_true, automatic)))


def _referenced(workload: Object) -> Iterator[Key]:
    """The config that the workload uses. A volume counts only if a container mounts it."""
    spec = podspecs.template(workload).get("spec") or {}
    mounted = {
        m.get("name") for c in podspecs.containers(spec) for m in c.get("volumeMounts") or ()
    }
    volumes = [volume for volume in spec.get("volumes") or () if volume.get("name") in mounted]
    for use in podspecs.config_uses(spec | {"volumes": volumes}):
        yield Key("", use.kind, objects.namespace(workload), use.name)


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]


def _fits(pattern: str, name: str) -> bool:
    try:
        # It adds no group, so each anchor binds to one side of a `|`.
        return re.search(f"^{pattern}$", name) is not None
    except re.error:
        return False
