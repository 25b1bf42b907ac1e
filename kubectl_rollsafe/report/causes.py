"""Causes and findings in words."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import changes, wording
from kubectl_rollsafe.impact.findings import Finding, Severity
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import paths, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.report.page import Line, Style

# What fits a line of 80 columns, with its indent and an ellipsis at each end.
_LONGEST_VALUE = 68
_DIGEST = re.compile(r"(?<![0-9a-f])([0-9a-f]{12})[0-9a-f]{20,}")
SHOWN = 12
# Beyond this, finding the entries that differ may take long.
_LONGEST_LIST = 200
_STYLES = {Severity.ERROR: Style.ERROR, Severity.WARNING: Style.WARNING}
# Of a container, what says most about a change. None is the whole container.
_TELLING = ("image", None, "command", "args", "resources", "startupProbe", "readinessProbe")
_WORDS = {
    Reason.FOREIGN: "reverted",
    Reason.CONFLICT: "conflicts",
    Reason.RECORD_MISSING: "missing",
}


def brief(causes: Sequence[Cause]) -> str:
    """The main cause in a few words, for a table: `volumes reordered (avoidable)`."""
    if not causes:
        return ""
    causes = ranked(causes) or causes
    first = causes[0]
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


def ranked(causes: Sequence[Cause]) -> list[Cause]:
    """The causes that are worth showing, the one that matters most first."""
    return sorted((c for c in causes if not changes.is_description(c)), key=_importance)


def _importance(cause: Cause) -> tuple[bool, bool, int, bool]:
    # Metadata is last, since a release stamps its version on every object.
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
    worthy = ranked(causes)
    shown = worthy[: None if wide else SHOWN]
    for cause in shown:
        yield from values(cause, wide=wide)
        yield from [Line(wording.sentence(cause.note), depth=1)] if cause.note else ()
    if len(shown) < len(worthy):
        yield Line(f"... and {len(worthy) - len(shown)} more; -o wide shows all.")


def values(cause: Cause, *, wide: bool, remark: str = "") -> Iterator[Line]:
    """The path of a cause, and what it loses and gains."""
    yield Line(f"{paths.render(cause.path)}{remark or _remark(cause)}", Style.LITERAL)
    before, after = cause.before, cause.after
    if cause.path[:2] == ("spec", "versions") and _undescribed(before) != _undescribed(after):
        before, after = _undescribed(before), _undescribed(after)
    for old, new in [(before, after)] if wide else _edits(before, after, cause.reason):
        spelled = _spelled(old, new, wide=wide)
        yield from [Line(f"- {spelled[0]}", Style.REMOVED, depth=1)] if old is not None else ()
        yield from [Line(f"+ {spelled[1]}", Style.ADDED, depth=1)] if new is not None else ()


def _undescribed(schema: Any) -> Any:
    """A part of a CRD without its descriptions, which are most of its bytes."""
    if isinstance(schema, list):
        return list(map(_undescribed, schema))
    if not isinstance(schema, dict):
        return schema
    kept = (k for k, v in schema.items() if k != "description" or not isinstance(v, str))
    return {key: _undescribed(schema[key]) for key in kept}


def _edits(before: Any, after: Any, reason: Reason) -> list[tuple[Any, Any]]:
    """The old and new value of each run that differs in a list, or else the two whole values."""
    are_lists = isinstance(before, list) and isinstance(after, list) and reason != Reason.REORDERED
    if not are_lists or len(before) + len(after) > _LONGEST_LIST:
        return [(before, after)]
    old, new = ([text(entry) for entry in side] for side in (before, after))
    found = []
    for edit, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        # A flag's value is shown with its flag.
        flag = bool(edit == "replace" and a and old[a - 1][0] == "-" != old[a][0])
        runs = " ".join(old[a - flag : b]) or None, " ".join(new[c - flag : d]) or None
        found += [runs] if runs[0] != runs[1] else []
    return found or [(before, after)]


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
        yield finding_line(finding)
        yield from next_lines(finding.next)


def finding_line(finding: Finding) -> Line:
    style = _STYLES.get(finding.severity, Style.PROSE)
    return Line(f"{finding.severity} {finding.code}: {finding.message}", style)


def next_lines(step: str) -> list[Line]:
    return [Line(f"Next: {step}", Style.ADVICE, depth=1)] if step else []


def unseen_lines(gaps: Sequence[Gap]) -> Iterator[Line]:
    """The gaps, with each reason and each next step once."""
    steps: dict[str, dict[str, list[str]]] = {}
    for gap in gaps:
        steps.setdefault(gap.next, {}).setdefault(gap.reason, []).append(gap.what)
    for step, reasons in steps.items():
        for reason, names in reasons.items():
            yield Line(f"{', '.join(names)}: {reason.removesuffix('.')}.", Style.WARNING)
        yield from next_lines(step)


def owner(item: Item) -> str:
    kind, slash, name = (item.owner or "").partition("/")
    return f"{kind.lower()}{slash}{name}"
