"""What a changed ConfigMap or Secret means for the pods that use it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import configdiff, wording
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import watching
from kubectl_rollsafe.impact.rules.config.watching import Consumers
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.model import ConfigEffect
from kubectl_rollsafe.operators.watchers import ConfigEdit

_NOW = "now, as they restart"
_RELOAD = "now, as they reload it"
_LATER = "at their next start"


def follow(items: Sequence[Item], consumers: Consumers) -> list[Item]:
    """The items with config findings and with the restarts that watchers cause."""
    # Objects that do not exist yet may share a generated name, and use no live config.
    unborn = [item for item in items if item.key.name.endswith("-")]
    named = {item.key: item for item in items if not item.key.name.endswith("-")}
    edits = {key: edit for key, item in named.items() if (edit := edit_of(item))}
    files = {
        key: configdiff.between(edit.before, edit.after or {})
        for key, edit in edits.items()
        if edit.before
    }
    # Restarts first: they decide when pods meet every change.
    tracer = _Tracer(consumers, named | watching.restarted(named, edits, files, consumers))
    for key, changed in files.items():
        tracer.items[key] = tracer.explained(tracer.if_unused(named[key]), changed)
    return [*tracer.items.values(), *unborn]


def edit_of(item: Item) -> ConfigEdit | None:
    """For a ConfigMap or Secret that comes, goes or gets other content."""
    if item.key.group_kind not in podspecs.CONFIG or not (item.before or item.after):
        return None
    edit = ConfigEdit(item.key, item.before, item.after)
    return edit if edit.files or not (item.before and item.after) else None


@dataclass
class _Tracer:
    consumers: Consumers
    items: dict[Key, Item]
    _indexed: set[str] = field(default_factory=set)
    _mentioned: dict[str, set[Key]] = field(default_factory=dict)
    _by_config: dict[Key, list[Object]] = field(default_factory=dict)

    def if_unused(self, item: Item) -> Item:
        """Config may go if no pod needs it once everything is written."""
        timeline, namespace = item.timeline, item.key.namespace
        if item.outcome != Outcome.DELETE or not self.consumers.sees(namespace):
            return item
        # Pods get a pull secret through their account too.
        if "docker" in (item.before or {}).get("type", ""):
            return item
        if namespace not in self._mentioned:
            forms = self._remaining(namespace)
            self._mentioned[namespace] = {k for form in forms for k in podspecs.mentioned(form)}
        if item.key in self._mentioned[namespace]:
            return item
        unused = (
            replace(e, is_unused=True) if isinstance(e, Deleted) else e for e in timeline.events
        )
        item = item.judged(replace(timeline, events=tuple(unused)))
        return replace(item, remark="no pod needs it")

    def _remaining(self, namespace: str) -> Iterator[Object]:
        """Each form of a workload that pods will run."""
        for workload in self.consumers.candidates(namespace):
            judged = self.items.get(objects.key(workload))
            if judged and judged.outcome == Outcome.DELETE:
                continue
            # With no pod left on the old template, only the new one counts.
            is_done = judged and judged.pods and judged.pods.replaced >= judged.pods.total
            yield self._final_form(workload) if is_done else workload
        yield from (
            i.after for i in self.items.values() if i.after and i.key.namespace == namespace
        )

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
            message = f"Pods that use it do not restart. {_sentence(waiting)}"
            step = "Check that a pod can start with the new config while its peers have the old."
            item = item.finding(Code.CONFIG_CHANGED(message, step))
        return item

    def _timing(self, item: Item, files: Sequence[FileChange]) -> dict[str, list[str]]:
        """The names of the pods that use these files, by when they meet the change."""
        timing: dict[str, list[str]] = {}
        for workload in self._users(item.key):
            judged = self.items.get(objects.key(workload))
            replaced = judged is not None and judged.outcome in ROLLED
            form = self._final_form(workload) if replaced else workload
            used = watching.used_files(form, item.key, files)
            if not used or (judged and judged.outcome == Outcome.DELETE):
                continue
            rule = self.consumers.behaviour(workload).config
            reloads = rule.effect == ConfigEffect.RELOAD and watching.covered(rule, used) == used
            when = _NOW if replaced else _RELOAD if reloads else _LATER
            names = self.consumers.pod_names(workload)
            timing.setdefault(when, []).extend(names or [f"the pods of {objects.key(workload)}"])
        return timing

    def _users(self, config: Key) -> list[Object]:
        """The workloads that refer to it, before or after their own write."""
        if config.namespace not in self._indexed:
            self._indexed.add(config.namespace)
            for workload in self.consumers.candidates(config.namespace):
                forms = (workload, self._final_form(workload))
                for key in {key for form in forms for key in podspecs.config_keys(form)}:
                    self._by_config.setdefault(key, []).append(workload)
        return self._by_config.get(config, [])

    def _final_form(self, workload: Object) -> Object:
        judged = self.items.get(objects.key(workload))
        return (judged and judged.after) or workload


def _with_losses(item: Item, file: FileChange, users: str) -> Item:
    if file.withheld:
        reason = f"{file.name} changes, and its withheld content may hold a section that is lost"
        step = "Run against the cluster, or on a snapshot taken --with-secrets."
        return item.undecided(UndecidedError(reason, step)).explained(*item.causes)
    if not file.lost:
        return item
    lost = list(file.lost)
    if item.key.group_kind == secrets.SECRET:
        # What looks like a key in a Secret's file may be a line of a password.
        lost = [name for name in lost if name in item.timeline.behaviour.sections]
        lost += [wording.counted(len(file.lost) - len(lost), "key")] * (len(lost) < len(file.lost))
    message = f"{file.name} loses {', '.join(lost)}. {users}".strip()
    step = "If that is not meant, keep it: `kubectl rollsafe stabilize --fill-section NAME`."
    return item.finding(Code.CONFIG_SECTION_LOST(message, step))


def _sentence(timing: Mapping[str, Sequence[str]]) -> str:
    return " ".join(
        f"It reaches {wording.listed(sorted(pods))} {when}." for when, pods in timing.items()
    )
