"""What a changed ConfigMap or Secret means for the pods that use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.cluster.consumers import Consumers
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import configdiff
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.results import Evidence, Item, Unseen
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour, ConfigEffect, ConfigRule
from kubectl_rollsafe.predict import effects

_NAMED_PODS = 6
_NOW = "now, as they restart"
_RELOAD = "now, as they reload it"
_LATER = "at their next start"


def follow(
    live: Live, items: Sequence[Item], profiles: ProfileResolver
) -> tuple[list[Item], list[Unseen]]:
    """The items with config findings and with the restarts that watchers cause."""
    changed = [i for i in items if i.key.kind in ("ConfigMap", "Secret") and not i.key.group]
    changed = [item for item in changed if item.before and item.outcome != Outcome.REJECTED]
    if not changed:
        return list(items), []
    # Objects that do not exist yet may share a generated name, and use no live config.
    unborn = [item for item in items if item.key.name.endswith("-")]
    existing = {item.key: item for item in items if not item.key.name.endswith("-")}
    tracer = _Tracer(live, profiles, Consumers(live), existing)
    files = {item.key: configdiff.between(item.before or {}, item.after or {}) for item in changed}
    # Restarts first: they decide when pods meet every change.
    for item in changed:
        tracer.restart_watched(item, files[item.key])
    for item in changed:
        tracer.items[item.key] = tracer.explained(item, files[item.key])
    return [*tracer.items.values(), *unborn], tracer.consumers.unseen


@dataclass
class _Tracer:
    live: Live
    profiles: ProfileResolver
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
            elif used and _restarts(self._behaviour(workload).config, used):
                self._restart(workload, item, used, "its operator")

    def explained(self, item: Item, files: Sequence[FileChange]) -> Item:
        if not files:
            return item
        if item.after:
            others = (c for c in item.causes if c.path[0] not in ("data", "binaryData"))
            item = replace(item, causes=(*(c for file in files for c in file.causes), *others))
        blind = not self.consumers.sees(item.key.namespace)
        for file in files:
            if (timing := self._timing(item, [file])) or blind:
                item = _with_losses(item, file, _sentence(timing))
        timing = self._timing(item, [file for file in files if not file.is_cosmetic])
        if waiting := {when: pods for when, pods in timing.items() if when != _NOW}:
            message = f"It changes under pods that do not restart. {_sentence(waiting)}"
            step = "Check that they can start with it, and beside peers that have the old one."
            item = item.finding(Finding("config-changed", Severity.WARNING, message, step))
        return item

    def _timing(self, item: Item, files: Sequence[FileChange]) -> dict[str, list[str]]:
        """The names of the pods that use these files, by when they meet the change."""
        timing: dict[str, list[str]] = {}
        for workload in self.consumers.candidates(item.key.namespace):
            judged = self.items.get(objects.key(workload))
            replaced = judged is not None and judged.outcome in (Outcome.RESTART, Outcome.LOOP)
            form = self._final_form(workload) if replaced else workload
            used = _used_files(form, item.before or {}, files)
            if not used or (judged and judged.outcome == Outcome.DELETE):
                continue
            rule = self._behaviour(workload).config
            reloads = rule.effect == ConfigEffect.RELOAD and len(_covered(rule, used)) == len(used)
            when = _NOW if replaced else _RELOAD if reloads else _LATER
            names = [objects.name(pod) for pod in owners.pods(self.live, workload)]
            timing.setdefault(when, []).extend(names or [f"those of {objects.key(workload)}"])
        return timing

    def _restart(
        self, workload: Object, config: Item, files: Sequence[FileChange], watcher: str
    ) -> None:
        profile = self.profiles.pick(workload)
        about = Item.about(
            workload,
            owner=owners.top_owner(self.live, workload),
            profile=profile.name if profile else None,
            evidence=Evidence.CLIENT,
        )
        known = self.items.get(about.key, about)
        if known.outcome in (Outcome.RESTART, Outcome.LOOP, Outcome.DELETE):
            return
        rolled = self._rolled(about, workload)
        if rolled.severity_key[:2] <= known.severity_key[:2] and not rolled.disruptive:
            return
        note = f"in {config.key}, which {watcher} watches"
        causes = tuple(replace(cause, note=note) for file in files for cause in file.causes)
        outcome = max(filter(None, (known.outcome, rolled.outcome)), key=lambda o: o.rank)
        kept = known.causes if known.disruptive else ()
        secret = known.secret_causes or config.key.kind == "Secret"
        self.items[about.key] = replace(
            known, outcome=outcome, pods=rolled.pods, causes=(*kept, *causes), secret_causes=secret
        ).noting(*rolled.notes)

    def _rolled(self, about: Item, workload: Object) -> Item:
        """Watchers stamp the template, so a pause or OnDelete holds their restart too."""
        at = podspecs.template_path(workload)
        if not at:
            return replace(about, outcome=Outcome.RESTART, pods=Pods(1, 1))
        stamp = (*at, "metadata", "annotations", "rollsafe/config-changed")
        stamped = objects.with_value(self._final_form(workload), stamp, "true")
        return effects.judge(self.live, about, workload, stamped, self._behaviour(workload))

    def _final_form(self, workload: Object) -> Object:
        judged = self.items.get(objects.key(workload))
        return (judged and judged.after) or workload

    def _behaviour(self, workload: Object) -> Behaviour:
        profile = self.profiles.pick(workload)
        return profile.behaviour(workload) if profile else Behaviour()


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
        settle = "Run against the cluster, or on a snapshot taken --with-secrets."
        return item.undecided(UndecidedError(reason, settle))
    if not file.lost:
        return item
    message = f"{file.name} loses {', '.join(file.lost)}. {users}".strip()
    step = "If that is not meant, keep it: `kubectl rollsafe stabilize --fill-section NAME`."
    return item.finding(Finding("config-section-lost", Severity.ERROR, message, step))


def _sentence(timing: Mapping[str, Sequence[str]]) -> str:
    return " ".join(f"Pods {_listed(pods)} meet it {when}." for when, pods in timing.items())


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED_PODS} more" if len(names) > _NAMED_PODS else ""
    return ", ".join(sorted(names)[:_NAMED_PODS]) + more
