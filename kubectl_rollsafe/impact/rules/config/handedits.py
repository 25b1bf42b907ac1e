"""Somebody's edit to config that pods read, which the write undoes."""

from collections.abc import Iterator

from kubectl_rollsafe.impact import configdiff, wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.kube import differences, fieldsets, objects, paths, secrets
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import authorship, watchers

_STEP = "If the edit is still needed, put it into the manifests or the chart's values first."
_SETTINGS = ("env", "envFrom", "args", "command")


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    edit = files.edit_of(item)
    if edit and edit.after and (live := item.timeline.before):
        intent = item.timeline.intent
        recorded = intent.recorded if intent else None
        undone = [n for n in sorted(edit.files) if _is_undone(n, recorded, live, edit.after)]
        if undone and (users := files.readers(change, item.key, undone)):
            editors = {each for name in undone for each in _editors(live, name)}
            by = wording.listed(sorted(editors)) or "someone else"
            message = (
                f"It undoes an edit by {by} to {wording.listed(undone)}, which the pods of "
                f"{wording.listed(users)} read."
            )
            yield Code.EDIT_UNDONE(message, _STEP)
    # Admission edits these too, and does so again. kubectl does so only for a person.
    for cause in item.causes if item.pods else ():
        is_setting = "template" in cause.path and any(step in _SETTINGS for step in cause.path)
        if (
            is_setting
            and cause.reason == Reason.FOREIGN
            and (cause.manager or "").startswith("kubectl")
        ):
            message = f"It undoes an edit by {cause.manager} to {paths.render(cause.path)}."
            yield Code.EDIT_UNDONE(message, _STEP)


def _editors(live: Object, name: str) -> list[str]:
    field = "binaryData" if name in (live.get("binaryData") or ()) else "data"
    owners = fieldsets.managers(live, (field, name))
    by_hand = [each for each in owners if each in authorship.BY_HAND]
    return by_hand or ([] if authorship.authors(live) & {*owners} else owners)


def _is_undone(name: str, recorded: Object | None, live: Object, after: Object) -> bool:
    """Whether the write takes back another manager's edit to this file."""
    now = watchers.content(live).get(name)
    if now is not None and fieldsets.entries(live) and not _editors(live, name):
        return False
    if recorded is None or secrets.is_withheld(live):
        return now is not None and bool(_editors(live, name))
    if watchers.content(recorded).get(name) == now:
        return False
    old, edited, new = (configdiff.structure(each, name) for each in (recorded, live, after))
    if old is None or edited is None or new is None:
        return not _keeps_lines(
            *(watchers.content(each).get(name) for each in (recorded, live, after))
        )
    edits = differences.between(old, edited, None)
    return any(
        not objects.same(paths.get(new, each.path), paths.get(edited, each.path)) for each in edits
    )


def _keeps_lines(*texts: object) -> bool:
    """Whether the last text has the lines that the edit added, and lacks those that it took out."""
    old, edited, new = (
        {*text.splitlines()} if isinstance(text, str | bytes) else set() for text in texts
    )
    return edited - old <= new and new.isdisjoint(old - edited)


RULE = Rule("whether it undoes an edit", _check, predicts=True)
