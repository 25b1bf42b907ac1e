"""What the files of a changed ConfigMap or Secret lose, and when their pods get them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import configdiff, runners, wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules.config import watching
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import fieldsets, objects, owners, podspecs, secrets, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import ConfigEffect
from kubectl_rollsafe.operators.watchers import ConfigEdit

_NOW = "now, as they restart"
_RELOAD = "now, as they reload it"
_MOUNTED = "within a minute or two, as the mounted file changes in the running pods"
_LATER = "when their containers next start"


def follow(change: ChangeSet) -> tuple[list[Item], dict[str, Gap]]:
    """The items of changed config and of what restarts for it, and a gap for each namespace in
    which its users were not all seen."""
    edits = {item.key: edit for item in change.writes if (edit := edit_of(item))}
    files = {
        key: configdiff.between(edit.before, edit.after or {})
        for key, edit in edits.items()
        if edit.before
    }
    unseen: dict[str, Gap] = {}
    restarted: dict[Key, Item] = {}
    homes = sorted({key.namespace for key in edits})
    losing = {key.namespace for key, changed in files.items() if _loses(changed)}
    for home in homes:
        # Only config that goes can break a bare pod or a CronJob that the files have left out.
        with sight.recording() as unread, sight.taking_files_as_whole(when=home not in losing):
            runners.of(change.live, home)
        _note(unseen, home, unread)
    if not change.case.is_past:
        # Restarts first: they decide when pods meet every change.
        with sight.recording() as unread, sight.taking_files_as_whole():
            restarted = watching.restarted(change, edits, files)
        if homes and not unseen:
            _note(unseen, homes[0], unread)
    change = ChangeSet(change.case, list((change.items | restarted).values()))
    with sight.glancing():  # what failed is in `unseen`
        explained = [
            _explained(change, change.items[key], changed, is_blind=key.namespace in unseen)
            for key, changed in files.items()
        ]
    return [*restarted.values(), *explained], unseen


def edit_of(item: Item) -> ConfigEdit | None:
    """The edit to a ConfigMap or Secret, if it comes, goes or gets other content."""
    if item.key.group_kind not in podspecs.CONFIG or not (item.before or item.after):
        return None
    edit = ConfigEdit(item.key, item.before, item.after)
    return edit if edit.files or not (item.before and item.after) else None


def readers(change: ChangeSet, config: Key, names: Sequence[str]) -> list[Key]:
    """The workloads whose pods will read one of these files."""
    files = [FileChange(name, ()) for name in names]
    forms = (_final_form(change, each) for each in _users(change, config.namespace).get(config, ()))
    return sorted(objects.key(f) for f in forms if f and watching.used_files(f, config, files))


def _loses(files: Sequence[FileChange]) -> bool:
    return any(file.is_gone or file.is_broken for file in files)


def _note(unseen: dict[str, Gap], namespace: str, unread: Iterable[Gap]) -> None:
    if failed := [gap for gap in unread if gap.lack != Lack.ASSUMED]:
        what = f"the users of changed config in namespace {namespace}"
        reasons = wording.listed(dict.fromkeys(gap.reason for gap in failed), 3)
        unseen[namespace] = Gap(what, reasons, failed[0].next)


def _explained(
    change: ChangeSet, item: Item, files: Sequence[FileChange], *, is_blind: bool
) -> Item:
    if item.outcome == Outcome.DELETE and not change.case.is_past:
        item = _if_unused(change, item)
    if item.after and files:
        others = (c for c in item.causes if c.path[0] not in ("data", "binaryData"))
        item = item.explained(*(c for file in files for c in file.causes), *others)
    found = item.verdict
    for file in files:
        if (timing := _timing(change, item.key, [file])) or is_blind:
            found = found.finding(_loss(item, file, _sentence(timing)))
            may_be_grave = (
                _is_generated(item) or item.timeline.behaviour.sections or not file.parses
            )
            if file.withheld and may_be_grave and not change.case.is_past:
                reason = (
                    f"{file.name} changes, and its withheld content may hold a section that is lost"
                )
                step = "Run against the cluster, or on a snapshot taken --with-secrets."
                found = found.lacking(Gap("", reason, step))
    timing = _timing(change, item.key, [file for file in files if not file.is_cosmetic])
    if waiting := {when: pods for when, pods in timing.items() if when != _NOW}:
        message = f"Pods that use it do not restart. {_sentence(waiting)}"
        step = "Check that a pod can start with the new config while its peers have the old."
        found = found.finding(Code.CONFIG_CHANGED(message, step))
    return replace(item, verdict=found)


def _if_unused(change: ChangeSet, item: Item) -> Item:
    """The item with its deletion marked as harmless, if no pod will need the config."""
    # Pods get a pull secret through their account too.
    is_pull_secret = "docker" in (item.before or {}).get("type", "")
    if is_pull_secret or item.key in _mentioned(change, item.key.namespace):
        return item
    timeline = item.timeline
    events = (replace(e, is_unused=True) if isinstance(e, Deleted) else e for e in timeline.events)
    return replace(item.judged(replace(timeline, events=tuple(events))), remark="no pod needs it")


@sight.cached
def _mentioned(change: ChangeSet, namespace: str) -> set[Key]:
    """The config that any form of a workload which pods will run refers to, or names."""
    forms = [item.after for item in change.written_workloads(namespace)]
    for workload in runners.of(change.live, namespace):
        judged = change.items.get(objects.key(workload))
        # With no pod left on the old template, only the new one counts.
        is_done = judged and judged.pods and judged.pods.replaced >= judged.pods.total
        is_deleted = judged and judged.outcome == Outcome.DELETE
        forms.append(_final_form(change, workload) if is_done or is_deleted else workload)
    return {key for form in filter(None, forms) for key in podspecs.mentioned(form)}


def _timing(change: ChangeSet, config: Key, files: Sequence[FileChange]) -> dict[str, list[str]]:
    """The names of the pods that use these files, by when they meet the change."""
    timing: dict[str, list[str]] = {}
    for workload in _users(change, config.namespace).get(config, ()):
        judged, final = change.items.get(objects.key(workload)), _final_form(change, workload)
        replaced = judged is not None and judged.outcome in ROLLED
        if not (
            final and (used := watching.used_files(final if replaced else workload, config, files))
        ):
            continue
        rule = change.profiles.behaviour(workload).config
        if replaced:
            when = _NOW
        elif rule.effect == ConfigEffect.RELOAD and watching.covered(rule, used) == used:
            when = _RELOAD
        else:
            spec, names = podspecs.template(workload)["spec"], {file.name for file in used}
            when = _MOUNTED if podspecs.refreshes_file(spec, config, names) else _LATER
        pods = [objects.name(pod) for pod in owners.pods(change.live, workload)]
        timing.setdefault(when, []).extend(pods or [f"the pods of {objects.key(workload)}"])
    return timing


@sight.cached
def _users(change: ChangeSet, namespace: str) -> Mapping[Key, list[Object]]:
    """For each ConfigMap and Secret, the workloads that refer to it before or after their write."""
    found: dict[Key, list[Object]] = {}
    for workload in runners.of(change.live, namespace):
        forms = filter(None, (workload, _final_form(change, workload)))
        for key in {key for form in forms for key in podspecs.config_keys(form)}:
            found.setdefault(key, []).append(workload)
    return found


def _final_form(change: ChangeSet, workload: Object) -> Object | None:
    """The workload as it will be, or None if it is deleted."""
    judged = change.items.get(objects.key(workload))
    if judged and judged.outcome == Outcome.DELETE:
        return None
    return (judged and judged.after) or workload


def _is_generated(item: Item) -> bool:
    """Whether an operator writes it. Nobody reviews what such a file drops."""
    live = item.timeline.before or {}
    if item.evidence == Evidence.REHEARSAL or objects.owner_reference(live) or catalog.detect(live):
        return True
    return bool(fieldsets.entries(live)) and not authorship.is_deployed(live)


def _loss(item: Item, file: FileChange, users: str) -> Finding | None:
    if not file.lost:
        return None
    lost, required = list(file.lost), item.timeline.behaviour.sections
    is_grave = file.is_gone or file.is_broken or _is_generated(item) or {*lost} & {*required}
    if item.key.group_kind == secrets.SECRET:
        # What looks like a key in a Secret's file may be a line of a password.
        lost = [name for name in lost if name in required]
        lost += [wording.counted(len(file.lost) - len(lost), "key")] * (len(lost) < len(file.lost))
    what = f"{'no longer parses, and so ' if file.is_broken else ''}loses {', '.join(lost)}"
    step = "If that is not meant, keep it: `kubectl rollsafe stabilize --fill-section NAME`."
    severity = None if is_grave else Severity.WARNING
    return Code.CONFIG_SECTION_LOST(f"{file.name} {what}. {users}".strip(), step, severity)


def _sentence(timing: Mapping[str, Sequence[str]]) -> str:
    return " ".join(
        f"It reaches {wording.listed(sorted(pods))} {when}." for when, pods in timing.items()
    )
