"""`--contexts`: the same question to several clusters, in one report."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated

import typer

from kubectl_rollsafe.cli.options import SourceFlags
from kubectl_rollsafe.cluster import kubeconfig
from kubectl_rollsafe.errors import Gap, InputError, RollsafeError, UndecidedError
from kubectl_rollsafe.impact.results import Report

Contexts = Annotated[
    str | None,
    typer.Option("--contexts", metavar="LIST", help="Several contexts, by name or pattern."),
]
Work = Callable[[SourceFlags], Report]

# A judgment: each one holds a cluster's objects in memory.
_AT_ONCE = 4


def across(
    source: SourceFlags, patterns: str | None, work: Work, *, at_once: int = _AT_ONCE
) -> Report:
    """One report on the contexts that `patterns` match, or without any, on the usual context.

    A context whose work fails is listed as not seen, unless all of them fail.
    """
    if patterns is None:
        return work(source)
    if source.live or source.context:
        raise InputError(f"--contexts cannot go with {'--live' if source.live else '--context'}")
    names = _matching(source, patterns)
    answers = _answers(names, lambda name: work(replace(source, context=name)), at_once)
    reports = {name: each for name, each in answers.items() if isinstance(each, Report)}
    failures = {name: each for name, each in answers.items() if not isinstance(each, Report)}
    if not reports:
        raise next(iter(failures.values()))
    step = "Run it alone with --context once that is fixed."
    return _merged(reports, [Gap(f"context {n}", str(e), step) for n, e in failures.items()], names)


def _answers(
    names: list[str], work: Callable[[str], Report], at_once: int
) -> dict[str, Report | BaseException]:
    """Each context's report or error. After Ctrl-C, an executor would wait for its threads."""
    futures: dict[str, Future[Report]] = {name: Future() for name in names}
    waiting = iter(futures.items())

    def take_turns() -> None:
        for name, future in waiting:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(name))
                except BaseException as error:
                    future.set_exception(error)

    try:
        for _ in range(at_once):
            threading.Thread(target=take_turns, daemon=True).start()
        return {name: _answer(future) for name, future in futures.items()}
    finally:
        for future in futures.values():
            future.cancel()


def _answer(future: Future[Report]) -> Report | BaseException:
    try:
        return future.result()
    except (RollsafeError, UndecidedError) as error:
        return error


def _matching(source: SourceFlags, patterns: str) -> list[str]:
    known = kubeconfig.context_names(kubeconfig.Options(source.kubeconfig))
    found: list[str] = []
    for pattern in map(str.strip, patterns.split(",")):
        matched = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
        if not matched:
            raise InputError(f"--contexts {pattern!r} matches no context of the kubeconfig")
        found += matched
    return list(dict.fromkeys(found))


def _merged(reports: Mapping[str, Report], failures: list[Gap], names: list[str]) -> Report:
    said: dict[str, list[str]] = {}
    for name, report in reports.items():
        for note in report.notes:
            said.setdefault(note, []).append(name)
    notes = (n if len(by) == len(reports) else f"In {', '.join(by)}: {n}" for n, by in said.items())
    unseen = (
        g._replace(what=f"{g.what} in {n}", context=n) for n, r in reports.items() for g in r.unseen
    )
    return Report(
        next(iter(reports.values())).kind,
        f"contexts {', '.join(names)}",
        tuple(replace(item, context=n) for n, report in reports.items() for item in report.items),
        (*failures, *unseen),
        tuple(notes),
        {"contexts": {name: dict(report.details) for name, report in reports.items()}},
        tuple(release for report in reports.values() for release in report.releases),
    ).knowing(*(report.secret_values for report in reports.values()))
