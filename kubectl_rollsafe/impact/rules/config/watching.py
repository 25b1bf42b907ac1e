"""The restarts that changed config causes, through a watcher or a workload's operator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kubectl_rollsafe.impact import runners
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.workloads import references
from kubectl_rollsafe.impact.timeline import ConfigChanged
from kubectl_rollsafe.kube import objects, podspecs, resources, selectors, sight
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles.model import ConfigEffect, ConfigRule
from kubectl_rollsafe.operators.watchers import ConfigEdit, Trigger

Files = Mapping[Key, Sequence[FileChange]]


@dataclass(frozen=True)
class _Surroundings:
    """The live objects, as a watcher consults them."""

    live: Reader
    namespaces: Sequence[str]

    def get(self, key: Key) -> Object | None:
        with sight.glancing():  # a watcher takes the worse case for what it cannot see
            return self.live.find(key)

    def everywhere(self, kind: str, labels: str | None = None) -> Sequence[Object]:
        named, selector = resources.kind_named(kind), selectors.parse(labels) if labels else None
        with sight.recording() as unread:
            found = self.live.every(named, None, selector)
        if found or not unread:
            return found
        with sight.glancing():
            return [o for home in self.namespaces for o in self.live.every(named, home, selector)]

    def shows_all(self, kind: str) -> bool:
        with sight.recording() as unread:
            self.live.every(resources.kind_named(kind), None)
        return not unread


def restarted(change: ChangeSet, edits: Mapping[Key, ConfigEdit], files: Files) -> dict[Key, Item]:
    """The item of each workload that is harmed in this way."""
    items, namespaces = change.items, sorted({key.namespace for key in edits})
    cluster = _Surroundings(change.live, namespaces)
    watchers = {name: watch(cluster, edits) for name, watch in known.CONFIG_WATCHERS.items()}
    subjects = [
        *(item.timeline.before for item in items.values() if item.before and item.after),
        *(w for home in namespaces for w in runners.of(change.live, home)),
        # Finished ones too, which a watcher may run again.
        *(job for home in namespaces for job in change.before("Job", home)),
        *(w for watcher in watchers.values() for w in watcher.outsiders()),
    ]
    workloads = {objects.key(w): w for w in subjects if w and podspecs.runs_pods(w)}
    found = {}
    for key, workload in workloads.items():
        form = (items[key].after if key in items else None) or workload
        events = [
            _event(trigger, name, files)
            for name, watcher in watchers.items()
            for trigger in watcher.triggers(workload, form)
        ] or list(_by_operator(form, change.profiles.behaviour(workload).config, edits, files))
        for stamped in (workload, *references.followers(change, workload)) if events else ():
            item = change.item_for(stamped)
            item = item.judged(item.timeline.then(*events))
            if not item.verdict.is_harmless:
                found[item.key] = item
    return found


def used_files(workload: Object, config: Key, files: Sequence[FileChange]) -> list[FileChange]:
    uses = [
        use
        for use in podspecs.config_uses(podspecs.template(workload).get("spec") or {})
        if (use.kind, use.name) == (config.kind, config.name)
    ]
    return [file for file in files if any(u.keys is None or file.name in u.keys for u in uses)]


def covered(rule: ConfigRule, files: Sequence[FileChange]) -> list[FileChange]:
    return [file for file in files if not rule.files or file.name in rule.files]


def restarts(rule: ConfigRule, config: Key, files: Sequence[FileChange]) -> bool:
    """Whether the operator restarts pods for these changes."""
    is_whole = not rule.files or any(fnmatchcase(config.name, name) for name in rule.objects)
    return rule.effect == ConfigEffect.RESTART and any(
        is_whole or file.changed is None or not file.changed <= set(rule.dynamic_settings)
        for file in (files if is_whole else covered(rule, files))
    )


def _by_operator(
    workload: Object, rule: ConfigRule, edits: Mapping[Key, ConfigEdit], files: Files
) -> Iterator[ConfigChanged]:
    keys = podspecs.config_keys(workload) if rule.effect == ConfigEffect.RESTART else ()
    for key in dict.fromkeys(key for key in keys if key in files):
        if restarts(rule, key, used := used_files(workload, key, files[key])):
            trigger = Trigger(edits[key], frozenset(file.name for file in used))
            yield _event(trigger, "its operator", files)


def _event(trigger: Trigger, watcher: str, files: Files) -> ConfigChanged:
    edit = trigger.edit
    if edit is None:
        note = f"{watcher} then hashes other config, and stamps the template"
        return ConfigChanged((Cause(trigger.field, Reason.CHANGED, note=note),))
    note = f"in {edit.key}, which {watcher} watches"
    counted = (f for f in files.get(edit.key, ()) if not trigger.files or f.name in trigger.files)
    whole = Cause(("data",), Reason.CHANGED if edit.before else Reason.ADDED)
    causes = [cause for file in counted for cause in file.causes] or [whole]
    return ConfigChanged(tuple(replace(c, note=note) for c in causes), edit.key.kind == "Secret")
