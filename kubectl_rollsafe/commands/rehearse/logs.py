"""What the operator printed: its errors about a resource, its last lines, and all of it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox.results import Run

_LINE = 400
_SHOWN = 15
_IS_ERROR = re.compile(r"^E\d{4} |\b(err|error|failed|cannot|unable|invalid|panic|fatal)\b", re.I)
_IS_REMARK = re.compile(r'^I\d{4} |\b(INFO|DEBUG)\b|level"?[:=]"?(info|debug)')
# The error's own field, in JSON or logfmt.
_ERROR_FIELD = re.compile(r'\b(?:err|error)"?\s*[:=]\s*"((?:\\.|[^"\\])+)"', re.I)
_STAMP = re.compile(r"^\W*[A-Z]?\d[\d\s:.TZ/+-]{8,}")
# What differs between two tries at the same thing.
_FIGURES = re.compile(r"[0-9a-f-]{8,}|\d+")


def errors(recording: Recording, resources: Collection[Key]) -> dict[Key, dict[str, str]]:
    """For each resource, the distinct errors that name it, by what a repeat has in common."""
    by_name: dict[str, list[Key]] = {}
    for key in resources:
        by_name.setdefault(key.name, []).append(key)
    found: dict[Key, dict[str, str]] = {}
    runs = sorted(recording.every_run, key=lambda run: run.complete)
    lines = dict.fromkeys(ln for run in runs for ln in run.whole_log if _IS_ERROR.search(ln))
    others = {recording.resource_of(key).name for key in recording.workloads}
    named = [
        (line, {*re.findall(r"[\w-]+", line), *re.findall(r"[\w.-]+", line)}) for line in lines
    ]
    # A name may be an everyday word, so a line that names another resource too comes last.
    for line, words in sorted(named, key=lambda each: len(each[1] & others) > 1):
        field = _ERROR_FIELD.search(line)
        if not field and _IS_REMARK.search(line):
            continue
        gist = field[1].replace('\\"', '"') if field else _STAMP.sub("", line)
        for alike in (by_name[name] for name in words & by_name.keys()):
            for key in [each for each in alike if each.namespace in words] or alike:
                found.setdefault(key, {}).setdefault(_FIGURES.sub("", gist), gist)
    return found


def excerpt(recording: Recording, doubted: Collection[Key]) -> list[str]:
    """The errors about the `doubted` resources. With no other clue, the last lines."""
    found: Mapping[Key, Mapping[str, str]] = errors(recording, doubted)
    lines = [f"{key}: {gist}" for key in sorted(found) for gist in list(found[key].values())[:3]]
    has_crashed = any(run.exit_code for run in recording.every_run)
    is_explained = lines or all(run.complete and run.calls for run in recording.runs[:1])
    return shown(recording, lines[:_SHOWN]) if is_explained and not has_crashed else tail(recording)


def tail(recording: Recording, last: int = 0) -> list[str]:
    """The end of the log, or its `last` lines."""
    # Of the first run that went wrong, or else of the first: a probe does harm of its own.
    run = next((run for run in recording.every_run if not run.complete), recording.runs[0])
    return shown(recording, run.log[-last:])


def shown(recording: Recording, lines: Iterable[str]) -> list[str]:
    """The lines as a report may have them, with no Secret value."""
    return [_printable(line)[:_LINE] for line in recording.secret_filter.log(lines)]


def whole(recording: Recording, whose: str, unfinished: Sequence[str] = ()) -> Iterator[str]:
    """Each start under a heading, with no Secret value. `unfinished` is of one that broke off."""
    starts: list[tuple[str, Run]] = [(f"start {n}", r) for n, r in enumerate(recording.runs, 1)]
    starts += [("after its resources were saved", recording.resave)] if recording.resave else []
    starts += [(f"probe {probe.rung}", probe.run) for probe in recording.probes]
    for title, lines in (*((t, r.whole_log) for t, r in starts), ("last start", unfinished)):
        if lines:
            yield f"=== {whose}, {title}"
            yield from map(_printable, recording.secret_filter.log(lines))


def _printable(line: str) -> str:
    line = line.expandtabs(2)
    return line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)
