"""The one place where Secret values leave a report. When unsure, it hides."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact import changes
from kubectl_rollsafe.impact.findings import Finding
from kubectl_rollsafe.impact.results import Item, Report, Upgraded
from kubectl_rollsafe.impact.timeline import Timeline
from kubectl_rollsafe.kube import objects, paths, podspecs, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.lastapplied import CorruptRecordError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.secretfilter import HIDDEN, SecretFilter
from kubectl_rollsafe.kube.secretparts import is_ordinary
from kubectl_rollsafe.operators import records
from kubectl_rollsafe.operators.known import PLAIN_ANNOTATIONS
from kubectl_rollsafe.operators.secretcopies import ENCODED_RECORD

CHANGED = "(hidden, changed)"

# What the filter hides though it knows no value.
_MAY_NEED_HIDING = re.compile(f"@|PRIVATE KEY|{secrets.MARK}|{'|'.join(ENCODED_RECORD)}")
_NO_TIMELINE = Timeline(None)
_VALUE_FIELDS = ("data", "stringData")
# All that may show of a Secret's metadata. A misplaced field may hold anything.
_PLAIN_METADATA = ("name", "generateName", "namespace", "labels", "ownerReferences", "finalizers")


class _RecordFilter(SecretFilter):
    """Also looks into a writer's record that is encoded, and hides that whole."""

    def value(self, value: Any, by: Callable[[str], str] = lambda _: HIDDEN) -> Any:
        if isinstance(value, str) and value.startswith(ENCODED_RECORD):
            with suppress(CorruptRecordError):
                if self.found(records.decode(value)):
                    return by(value)
        return super().value(value, by)


def masked(report: Report) -> Report:
    """The report as it may be shown, without the values of the Secrets that the run has read."""
    names = {name for item in report.items for name in (item.key.name, item.key.namespace)}
    known = _RecordFilter(report.secret_values, names)
    report = replace(report, items=tuple(map(_item, report.items)), secret_values=frozenset())
    if avoided := report.details.get("avoid"):
        report = replace(report, details=report.details | {"avoid": known.value(avoided)})
    return replace(
        report,
        items=tuple(_filtered(item, known) for item in report.items),
        notes=tuple(map(known.text, report.notes)),
        releases=tuple(
            Upgraded(name, old and known.text(old), new and known.text(new))
            for name, old, new in report.releases
        ),
        unapproved=tuple(_approval(each, known) for each in report.unapproved),
        unseen=tuple(
            gap._replace(reason=known.text(gap.reason), next=known.text(gap.next))
            for gap in report.unseen
        ),
    )


def _item(item: Item) -> Item:
    sections = item.timeline.behaviour.sections
    item = item.changed(timeline=_NO_TIMELINE)  # it holds the objects whole
    if item.key.group_kind != secrets.SECRET:
        if not item.verdict.secret_causes:
            return item
        causes = (_hidden(c, sections) if c.path[:1] == ("data",) else c for c in item.causes)
        return item.explained(*{(c.path, c.note): c for c in causes}.values())
    before, after = item.before or {}, item.after or {}
    verdict = replace(
        item.verdict,
        causes=changes.distinct(
            c if _is_plain(c, before, after) else _hidden(c, sections) for c in item.causes
        ),
        before=item.before and _object(before, before),
        after=item.after and _object(after, before),
    )
    patch = item.patch and replace(item.patch, body=_body(item.patch.body, before))
    return replace(item, verdict=verdict, patch=patch)


def _filtered(item: Item, known: SecretFilter) -> Item:
    def both(before: Any, after: Any) -> dict[str, Any]:
        old, new = known.value(before), known.value(after)
        return {"before": old, "after": new if new == after else _marked(before, after, old, new)}

    def cause(one: Cause) -> Cause:
        return replace(
            one,
            path=_path(one.path, known),
            note=one.note and known.text(one.note),
            **both(one.before, one.after),
        )

    def findings(found: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(
            replace(each, message=known.text(each.message), next=known.text(each.next))
            for each in found
        )

    said = (item.verdict, item.patch, item.own_findings, item.own_notes, item.details)
    if not (known or _MAY_NEED_HIDING.search(repr(said))):
        return item
    verdict = replace(
        item.verdict,
        causes=tuple(map(cause, item.causes)),
        findings=findings(item.verdict.findings),
        notes=tuple(map(known.text, item.verdict.notes)),
        **both(item.before, item.after),
    )
    if record := item.details.get("record"):
        content: Object = {
            key: known.value(record[key]) for key in ("text", "value") if key in record
        }
        if "fields" in record:
            content["fields"] = [f | {"value": known.value(f["value"])} for f in record["fields"]]
        item = item.detailed(record=record | content)
    if hashes := item.details.get("hashes"):
        item = item.detailed(hashes=[h | {"notes": [*map(known.text, h["notes"])]} for h in hashes])
    return replace(
        item,
        verdict=verdict,
        patch=item.patch and replace(item.patch, body=known.value(item.patch.body)),
        own_findings=findings(item.own_findings),
        own_notes=tuple(map(known.text, item.own_notes)),
    )


def _path(path: paths.Path, known: SecretFilter) -> paths.Path:
    """The path with its values hidden. Steps into a file or a list are made of its content."""

    def step(own: paths.Step, parent: paths.Step) -> paths.Step:
        if isinstance(own, paths.Match) and parent not in podspecs.CONTAINER_LISTS:
            return own._replace(value=known.text(own.value))
        return known.text(own) if isinstance(own, str) and not is_ordinary(own) else own

    return tuple(map(step, path, ("", *path)))


def _approval(approval: Approval, known: SecretFilter) -> Approval:
    """The approval with `[*]` for each step of a path that holds a Secret's value."""

    def public(path: paths.Path) -> paths.Path:
        steps = zip(path, _path(path, known), strict=True)
        return tuple(own if own == shown else paths.ANY for own, shown in steps)

    return replace(approval, paths=tuple(dict.fromkeys(map(public, approval.paths))))


def _marked(before: Any, after: Any, old: Any, new: Any) -> Any:
    """`new`, which is `after` with its values hidden, marked where only those changed."""
    if isinstance(new, str):
        return new.replace(HIDDEN, CHANGED) if old == new and before != after else new
    if isinstance(new, list) and isinstance(old, list) and len(old) == len(new):
        return list(map(_marked, before, after, old, new))
    if isinstance(new, dict) and isinstance(old, dict):
        shared = new.keys() & old.keys() & before.keys() & after.keys()
        return new | {k: _marked(before[k], after[k], old[k], new[k]) for k in shared}
    return new


def _is_plain(cause: Cause, *forms: Object) -> bool:
    match cause.path:
        case ("metadata", "annotations", str(name)):
            texts = [str(value) for value in (cause.before, cause.after) if value is not None]
            return not any(_may_hold_values(name, text, *forms) for text in texts)
        case ("metadata", str(field), *_):
            return field in _PLAIN_METADATA
        case (str(field),):
            return field in secrets.PLAIN_FIELDS
    return False


def _may_hold_values(annotation: str, text: str, *forms: Object) -> bool:
    return any(secrets.may_hold_values(annotation, text, f, PLAIN_ANNOTATIONS) for f in forms)


def _hidden(cause: Cause, sections: Collection[str]) -> Cause:
    """The cause without values. Its path stops at the file, or at a profile's section."""
    is_section = all(step in sections for step in cause.path[2:3])
    is_named = is_section or cause.path[:2] == ("metadata", "annotations")
    path = cause.path[: 3 if is_named else 2]
    if path != cause.path:
        return replace(cause, path=path, reason=Reason.CHANGED, before=HIDDEN, after=CHANGED)
    before = None if cause.before is None else HIDDEN
    after = None if cause.after is None else CHANGED if before else HIDDEN
    return replace(cause, before=before, after=after)


def _body(body: Any, before: Object) -> Any:
    if isinstance(body, dict):
        return _object(body, before)
    # A JSON patch: any operation may carry a value.
    return [step | {"value": HIDDEN} if "value" in step else step for step in body]


def _object(secret: Object, before: Object) -> Object:
    result = _allowed(
        {k: v for k, v in secret.items() if k not in _VALUE_FIELDS}, secrets.PLAIN_FIELDS
    )
    if isinstance(metadata := secret.get("metadata"), dict):
        result["metadata"] = _allowed(
            metadata, (*_PLAIN_METADATA, "resourceVersion", "annotations")
        )
    old, new = secrets.values(before), secrets.values(secret)
    data = {
        name: None if value is None else _stand_in(old.get(name), new.get(name))
        for field in _VALUE_FIELDS
        if isinstance(secret.get(field), dict)
        for name, value in secret[field].items()
    }
    if data or "data" in secret:
        result["data"] = data or None
    for name, text in objects.annotations(secret).items():
        if text and _may_hold_values(name, text, secret, before):
            stand_in = _stand_in(objects.annotations(before).get(name), text)
            result = objects.with_value(result, ("metadata", "annotations", name), stand_in)
    return result


def _allowed(holder: Object, fields: Collection[str]) -> Object:
    return {
        key: value if key in fields or value is None else HIDDEN for key, value in holder.items()
    }


def _stand_in(old: Any, new: Any) -> str:
    return HIDDEN if old is None or old == new else CHANGED
