"""What a changed ConfigMap or Secret means for the pods that use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import configdiff, wording
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import ConfigChanged
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles.model import Behaviour, ConfigEffect, ConfigRule

_NOW = "now, as they restart"
_RELOAD = "now, as they reload it"
_LATER = "at their next start"


class Consumers(Protocol):
    """The things that run pods, as a command can see them."""

    def candidates(self, namespace: str) -> Sequence[Object]: ...

    def sees(self, namespace: str) -> bool: ...

    def pod_names(self, workload: Object) -> list[str]: ...

    def behaviour(self, workload: Object) -> Behaviour: ...

    def item(self, workload: Object, known: Item | None) -> Item:
        """`known`, or else a new item, with the workload's pods in its timeline."""


def follow(items: Sequence[Item], consumers: Consumers) -> list[Item]:
    """The items with config findings and with the restarts that watchers cause."""
    changed = [item for item in items if _is_changed_config(item)]
    if not changed:
        return list(items)
    # Objects that do not exist yet may share a generated name, and use no live config.
    unborn = [item for item in items if item.key.name.endswith("-")]
    tracer = _Tracer(consumers, {i.key: i for i in items if not i.key.name.endswith("-")})
    files = {item.key: configdiff.between(item.before or {}, item.after or {}) for item in changed}
    # Restarts first: they decide when pods meet every change.
    for item in changed:
        tracer.restart_watched(item, files[item.key])
    for item in changed:
        tracer.items[item.key] = tracer.explained(item, files[item.key])
    return [*tracer.items.values(), *unborn]


def _is_changed_config(item: Item) -> bool:
    return item.key.group_kind in podspecs.CONFIG and item.before is not None


@dataclass
class _Tracer:
    consumers: Consumers
    items: dict[Key, Item]

    def restart_watched(self, item: Item, files: Sequence[FileChange]) -> None:
        config = item.after or item.before or {}
        for workload in self.consumers.candidates(item.key.namespace) if files else ():
            form = self._final_form(workload)
            used = _used_files(form, config, files)
            watcher = known.config_watcher(
                form, config, referenced=used is not None, affected=bool(used)
            )
            if watcher and item.after and workload["kind"] != "Pod":
                self._restart(workload, item, used or files, watcher)
            elif used and _restarts(self.consumers.behaviour(workload).config, used):
                self._restart(workload, item, used, "its operator")

    def explained(self, item: Item, files: Sequence[FileChange]) -> Item:
        if not files:
            return item
        if item.after:
            others = (c for c in item.causes if c.path[0] not in ("data", "binaryData"))
            item = item.explained(*(c for file in files for c in file.causes), *others)
        blind = not self.consumers.sees(item.key.namespace)
        for file in files:
            if (timing := self._timing(item, [file])) or blind:
                item = _with_losses(item, file, _sentence(timing))
        timing = self._timing(item, [file for file in files if not file.is_cosmetic])
        if waiting := {when: pods for when, pods in timing.items() if when != _NOW}:
            message = f"It changes under pods that do not restart. {_sentence(waiting)}"
            step = "Check that they can start with it, and beside peers that have the old one."
            item = item.finding(Code.CONFIG_CHANGED(message, step))
        return item

    def _timing(self, item: Item, files: Sequence[FileChange]) -> dict[str, list[str]]:
        """The names of the pods that use these files, by when they meet the change."""
        timing: dict[str, list[str]] = {}
        for workload in self.consumers.candidates(item.key.namespace):
            judged = self.items.get(objects.key(workload))
            replaced = judged is not None and judged.outcome in ROLLED
            form = self._final_form(workload) if replaced else workload
            used = _used_files(form, item.before or {}, files)
            if not used or (judged and judged.outcome == Outcome.DELETE):
                continue
            rule = self.consumers.behaviour(workload).config
            reloads = rule.effect == ConfigEffect.RELOAD and len(_covered(rule, used)) == len(used)
            when = _NOW if replaced else _RELOAD if reloads else _LATER
            names = self.consumers.pod_names(workload)
            timing.setdefault(when, []).extend(names or [f"of {objects.key(workload)}"])
        return timing

    def _restart(
        self, workload: Object, config: Item, files: Sequence[FileChange], watcher: str
    ) -> None:
        key = objects.key(workload)
        note = f"in {config.key}, which {watcher} watches"
        causes = tuple(replace(cause, note=note) for file in files for cause in file.causes)
        item = self.consumers.item(workload, self.items.get(key))
        item = item.judged(item.timeline.then(ConfigChanged(causes, config.key.kind == "Secret")))
        if not item.verdict.is_harmless:
            self.items[key] = item

    def _final_form(self, workload: Object) -> Object:
        judged = self.items.get(objects.key(workload))
        return (judged and judged.after) or workload


def _used_files(
    workload: Object, config: Object, files: Sequence[FileChange]
) -> list[FileChange] | None:
    """None where the pods do not refer to this object at all."""
    uses = [
        use
        for use in podspecs.config_uses(podspecs.template(workload).get("spec") or {})
        if (use.kind, use.name) == (config["kind"], objects.name(config))
    ]
    used = [file for file in files if any(u.keys is None or file.name in u.keys for u in uses)]
    return used if uses else None


def _covered(rule: ConfigRule, files: Sequence[FileChange]) -> list[FileChange]:
    return [file for file in files if not rule.files or file.name in rule.files]


def _restarts(rule: ConfigRule, files: Sequence[FileChange]) -> bool:
    return rule.effect == ConfigEffect.RESTART and any(
        not rule.files or file.changed is None or not file.changed <= set(rule.dynamic_settings)
        for file in _covered(rule, files)
    )


def _with_losses(item: Item, file: FileChange, users: str) -> Item:
    if file.withheld:
        reason = f"{file.name} changes, and its withheld content may hold a section that is lost"
        step = "Run against the cluster, or on a snapshot taken --with-secrets."
        return item.undecided(UndecidedError(reason, step)).explained(*item.causes)
    if not file.lost:
        return item
    message = f"{file.name} loses {', '.join(file.lost)}. {users}".strip()
    step = "If that is not meant, keep it: `kubectl rollsafe stabilize --fill-section NAME`."
    return item.finding(Code.CONFIG_SECTION_LOST(message, step))


def _sentence(timing: Mapping[str, Sequence[str]]) -> str:
    return " ".join(
        f"Pods {wording.listed(sorted(pods))} meet it {when}." for when, pods in timing.items()
    )
