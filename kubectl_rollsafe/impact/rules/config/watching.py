"""The restarts that changed config causes, through a watcher or a workload's operator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Protocol

from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import ConfigChanged
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles.model import Behaviour, ConfigEffect, ConfigRule
from kubectl_rollsafe.operators.watchers import Cluster, ConfigEdit, Trigger

Files = Mapping[Key, Sequence[FileChange]]


class Consumers(Cluster, Protocol):
    """The things that run pods, as a command can see them."""

    def candidates(self, namespace: str) -> Sequence[Object]: ...

    def jobs(self, namespace: str) -> Sequence[Object]:
        """Finished ones too, which a watcher may run again."""

    def followers(self, workload: Object) -> Sequence[Object]:
        """The workloads that run its template."""

    def sees(self, namespace: str) -> bool: ...

    def pod_names(self, workload: Object) -> list[str]: ...

    def behaviour(self, workload: Object) -> Behaviour: ...

    def item(self, workload: Object, known: Item | None) -> Item:
        """`known`, or else a new item, with the workload's pods in its timeline."""


def restarted(
    items: Mapping[Key, Item], edits: Mapping[Key, ConfigEdit], files: Files, consumers: Consumers
) -> dict[Key, Item]:
    """The item of each workload that is harmed in this way."""
    watchers = {name: watch(consumers, edits) for name, watch in known.CONFIG_WATCHERS.items()}
    namespaces = sorted({key.namespace for key in edits})
    subjects = [
        *(item.timeline.before for item in items.values() if item.before and item.after),
        *(w for home in namespaces for w in (*consumers.candidates(home), *consumers.jobs(home))),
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
        ] or list(_by_operator(form, consumers.behaviour(workload).config, edits, files))
        for stamped in (workload, *consumers.followers(workload)) if events else ():
            item = consumers.item(stamped, items.get(objects.key(stamped)))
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
