"""Results to stdout, everything else to stderr."""

import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TextIO

import typer

from kubectl_rollsafe import progress
from kubectl_rollsafe.errors import RollsafeError
from kubectl_rollsafe.files import atomic
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.report import changes, formats, masking
from kubectl_rollsafe.report.formats import Format, Layout
from kubectl_rollsafe.report.page import printable

ShowSecrets = Annotated[bool, typer.Option("--show-secrets", help="Print Secret values.")]


@dataclass(frozen=True)
class OutputFlags:
    output: Annotated[
        Literal["table", "wide", "json", "yaml", "markdown"],
        typer.Option(
            "--output", "-o", metavar="FORMAT", help="table, wide, json, yaml or markdown."
        ),
    ] = "table"
    show_secrets: ShowSecrets = False
    save_report: Annotated[
        Path | None,
        typer.Option("--save-report", metavar="FILE", help="Also save the report as JSON."),
    ] = None

    def __post_init__(self) -> None:
        atomic.require_writable(self.save_report)


@dataclass(frozen=True)
class PreviewOutputFlags(OutputFlags):
    output: Annotated[
        Format,
        typer.Option(
            "--output",
            "-o",
            metavar="FORMAT",
            help="table, wide, json, yaml, markdown, diff or patch.",
        ),
    ] = Format.TABLE  # type: ignore[assignment]


def show(report: Report, flags: OutputFlags, layout: Layout) -> int:
    """Prints a report, and returns its exit code. Call it last, so that the two always agree."""
    form = Format(flags.output)
    shown = report if flags.show_secrets else masking.masked(report)
    if flags.save_report:
        atomic.write_private(flags.save_report, formats.render(shown, Format.JSON, layout))
    write(formats.render(shown, form, layout))
    if form in (Format.DIFF, Format.PATCH):
        for line in changes.labels(shown, of_patches=form == Format.PATCH):
            say(line)
    return report.exit_code


def write(text: str) -> None:
    """Writes to stdout. A reader that has left, like `head`, changes no verdict."""
    progress.end()
    try:
        _send(sys.stdout, text)
    except BrokenPipeError:
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise RollsafeError(f"cannot write to standard output: {error.strerror}") from error


def write_data(text: str) -> None:
    """Writes manifests, in UTF-8 whatever the locale: an escape would change a value."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    write(text)


def say(line: str) -> None:
    """Writes one line to stderr."""
    try:
        with progress.paused():
            _send(sys.stderr, f"{printable(line)}\n")
    except OSError:
        _discard(sys.stderr)


def announce(step: str) -> None:
    """Says a step of long work, even into a log. A terminal has the time so far below it."""
    say(step)
    progress.step("")


def _send(stream: TextIO | None, text: str) -> None:
    if stream is not None:
        encoding = stream.encoding or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()


def _discard(stream: TextIO) -> None:
    """Points a broken stream at the null device, or Python would fail to flush it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
