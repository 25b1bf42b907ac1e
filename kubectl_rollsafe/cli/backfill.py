"""`kubectl rollsafe backfill`."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.options import Filenames, SourceFlags, Targets, WriterFlags
from kubectl_rollsafe.cli.output import OutputFlags
from kubectl_rollsafe.commands.backfill import missing, reverting, run
from kubectl_rollsafe.commands.backfill.planning import BackfillOptions
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import atomic, undo
from kubectl_rollsafe.kube import names, secrets
from kubectl_rollsafe.report import backfill


@dataclass(frozen=True)
class BackfillFlags:
    apply: Annotated[bool, typer.Option("--apply", help="Write. Without it, only plan.")] = False
    force: Annotated[
        bool, typer.Option("--force", help="Store a record although it hides a change.")
    ] = False
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a record that is there.")
    ] = False
    undo_file: Annotated[
        str | None,
        typer.Option("--undo-file", metavar="PATH", help="Where --apply logs its writes."),
    ] = None
    undo: Annotated[
        str | None,
        typer.Option("--undo", metavar="PATH", help="Take back the writes in this undo file."),
    ] = None


def command(
    flags: BackfillFlags,
    shown: OutputFlags,
    writer: WriterFlags,
    source: SourceFlags,
    targets: Targets = None,
    filenames: Filenames = None,
) -> int:
    """Store the last-applied records and hashes that objects lack.

    -f names what the running version renders; a manifest that differs from what is running is
    refused. Without -f it lists what is missing. Nothing is written without --apply.

    \b
    Examples:
      kubectl rollsafe backfill -n kafka
      kubectl rollsafe backfill -f running.yaml --apply --undo-file undo.json
      kubectl rollsafe backfill --undo undo.json --apply
    """
    _check_usage(flags, writer, source, filenames)
    settings = writer.settings(source)
    documents = source.read(filenames) if filenames else None
    undo_file = _undo_file(flags.undo_file) if flags.apply and filenames else None
    live = source.open(writable=flags.apply)
    scope = source.scope(live, targets)
    if flags.undo is not None:
        # The file names its namespaces, so the context's does not narrow it.
        scope = replace(scope, namespace=None if source.all_namespaces else source.namespace)
        with _saying_where_it_stops():
            report = reverting.run(live, scope, Path(flags.undo), apply=flags.apply)
    elif documents is None:
        report = missing.run(live, scope, settings, apply=flags.apply)
    else:
        choices = BackfillOptions(flags.force, flags.overwrite, shown.show_secrets)
        with _saying_where_it_stops():
            report = run.backfill(live, scope, documents, settings, choices, undo_file)
    given = secrets.values_in(d.obj for d in documents or ())
    report = report.knowing(live.secret_values(report.quoted), given)
    return output.show(report, shown, backfill.page)


@contextmanager
def _saying_where_it_stops() -> Iterator[None]:
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        said = getattr(stop, "__notes__", ["Stopped before anything was written."])
        output.say(" ".join([*said, "Run it again: it goes on where it stopped."]))
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)


def _check_usage(
    flags: BackfillFlags, writer: WriterFlags, source: SourceFlags, filenames: list[str] | None
) -> None:
    if flags.apply and source.live:
        raise InputError("--apply writes to a cluster, and --live contacts none")
    if flags.undo is not None and (filenames or flags.force or flags.overwrite or flags.undo_file):
        raise InputError("--undo does not go with -f, --force, --overwrite or --undo-file")
    if writer.annotation is not None and not names.is_label_key(writer.annotation.lower()):
        raise InputError(f"--annotation {writer.annotation!r} is not a valid annotation key")


def _undo_file(given: str | None) -> Path:
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    path = Path(given or f"rollsafe-undo-{stamp}.json")
    undo.earlier(path)
    atomic.require_writable(path)
    # Said first, for a run that does not live to print its report.
    output.say(f"If anything is written, it is first logged in {path}.")
    return path
