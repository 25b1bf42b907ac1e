"""Causes and findings in words."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Finding, Severity
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import paths, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.report.page import Line, Style

# What fits a line of 80 columns, with its indent and an ellipsis at each end.
_LONGEST_VALUE = 68
_DIGEST = re.compile(r"(?<![0-9a-f])([0-9a-f]{12})[0-9a-f]{20,}")
_SHOWN = 12
_STYLES = {Severity.ERROR: Style.ERROR, Severity.WARNING: Style.WARNING}
# Of a container, what says most about a change. None is the whole container.
_TELLING = ("image", None, "command", "args", "resources", "startupProbe", "readinessProbe")
_WORDS = {
    Reason.FOREIGN: "reverted",
    Reason.CONFLICT: "conflicts",
    Reason.RECORD_MISSING: "missing",
}


def brief(causes: Sequence[Cause]) -> str:
    """For a table cell: `volumes reordered (avoidable)`."""
    if not causes:
        return ""
    first = min(causes, key=_importance)
    more = f", +{len(causes) - 1} more" if len(causes) > 1 else ""
    avoidable = " (avoidable)" if first.avoidable else ""
    subject, verb, where = _subject(first.path), _WORDS.get(first.reason, first.reason), ""
    if (container := _container(first.path)) and (field := container[1]):
        where = f" in {container[0]}"
        if field.endswith("Probe") and first.path[-1] != field:
            subject, verb = field, Reason.CHANGED
    what = f"{subject} {verb}{where}".strip()
    return f"{'deleted outright' if first.path == IDENTITY else what}{more}{avoidable}"


def _container(path: paths.Path) -> tuple[str, str | None] | None:
    """The container that the path leads into, and the field of it."""
    for position, step in enumerate(path[1:], start=1):
        if isinstance(step, paths.Match) and path[position - 1] in podspecs.CONTAINER_LISTS:
            return step.value, next(map(str, path[position + 1 :]), None)
    return None


def _importance(cause: Cause) -> tuple[bool, bool, int, bool]:
    """A release stamps its version on every object, which would hide what else it changes."""
    container = _container(cause.path)
    field = container[1] if container else ""
    rank = _TELLING.index(field) if field in _TELLING else len(_TELLING)
    return cause.avoidable, "metadata" in cause.path, rank, "initContainers" in cause.path


def _subject(path: paths.Path) -> str:
    match path:
        case (*_, "env", paths.Match(value=value), "value"):
            return f"env {value}"
        case (*_, str(field), paths.Match(value=value)):
            return f"{field} {value}"
        case (*_, "annotations", str(name)) if "checksum" in name:
            return name
        case (*_, "labels" | "annotations" as bag, str(name)):
            return f"{bag[:-1]} {name}"
        case (*_, "requests" | "limits" as bound, str(name)):
            return f"{name} {bound[:-1]}"
        case (*_, "hash", str()):
            return "hash"
        case (*_, str(affinity), str(terms)) if terms.endswith("IgnoredDuringExecution"):
            return affinity
    return next((step for step in reversed(path) if isinstance(step, str)), "")


def lines(causes: Sequence[Cause], *, wide: bool) -> Iterator[Line]:
    """Each cause with its values, the one that matters most first."""
    shown = sorted(causes, key=_importance)[: None if wide else _SHOWN]
    for cause, following in zip_longest(shown, shown[1:]):
        yield Line(f"{paths.render(cause.path)}{_remark(cause)}", Style.LITERAL)
        before, after = _spelled(cause.before, cause.after, wide=wide)
        if cause.before is not None:
            yield Line(f"- {before}", Style.REMOVED, depth=1)
        if cause.after is not None:
            yield Line(f"+ {after}", Style.ADDED, depth=1)
        if cause.note and cause.note != (following and following.note):
            yield Line(wording.sentence(cause.note), depth=1)
    if len(shown) < len(causes):
        yield Line(f"... and {len(causes) - len(shown)} more; -o wide shows all.")


def _remark(cause: Cause) -> str:
    if cause.reason == Reason.FOREIGN:
        return f"  (undoes an edit by {cause.manager or 'someone else'})"
    if cause.reason == Reason.CONFLICT:
        return f"  (conflicts with {cause.manager or 'another manager'})"
    obvious = cause.reason in (Reason.CHANGED, Reason.ADDED, Reason.REMOVED, Reason.REORDERED)
    return "" if obvious else f"  ({cause.reason})"


def _spelled(before: Any, after: Any, *, wide: bool) -> tuple[str, str]:
    """Both values on a line each, cut to where they part."""
    if isinstance(before, list) and isinstance(after, list):
        entries = [[text(entry) for entry in side] for side in (before, after)]
        start = 0 if wide else max(_shared(entries[0], entries[1]) - 1, 0)
        old, new = (("... " if start else "") + ", ".join(side[start:]) for side in entries)
    else:
        old, new = text(before), text(after)
    short = _DIGEST.sub(r"\1...", old), _DIGEST.sub(r"\1...", new)
    if not wide and short[0] != short[1]:
        old, new = short
    if wide or max(len(old), len(new)) <= _LONGEST_VALUE:
        return old, new
    start = max(_shared(old, new) - _LONGEST_VALUE // 3, 0)
    return _window(old, start), _window(new, start)


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    """The length of what both start with."""
    differing = (i for i, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))


def _window(whole: str, start: int) -> str:
    end = start + _LONGEST_VALUE
    return f"{'...' if start else ''}{whole[start:end]}{'...' if len(whole) > end else ''}"


def text(value: Any) -> str:
    if isinstance(value, str) and value.strip() == value != "":
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def finding_lines(findings: Sequence[Finding]) -> Iterator[Line]:
    for finding in findings:
        style = _STYLES.get(finding.severity, Style.PROSE)
        yield Line(f"{finding.severity} {finding.code}: {finding.message}", style)
        if finding.next:
            yield Line(f"Next: {finding.next}", Style.ADVICE, depth=1)


def unseen_lines(gaps: Sequence[Gap]) -> Iterator[Line]:
    for gap in gaps:
        yield Line(f"{gap.what}: {gap.reason.removesuffix('.')}.", Style.WARNING)
        if gap.next:
            yield Line(f"Next: {gap.next}", Style.ADVICE, depth=1)


def owner(item: Item) -> str:
    kind, slash, name = (item.owner or "").partition("/")
    return f"{kind.lower()}{slash}{name}"
