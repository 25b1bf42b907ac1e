"""`kubectl rollsafe verify`."""

from typing import Annotated

import typer

from kubectl_rollsafe import durations
from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.options import GateFlags, ProfileName, SourceFlags
from kubectl_rollsafe.cli.output import OutputFlags
from kubectl_rollsafe.commands.verify import expectations, run
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import snapshots
from kubectl_rollsafe.report import rehearsals


def command(
    shown: OutputFlags,
    source: SourceFlags,
    gate: GateFlags,
    file: Annotated[str, typer.Argument(metavar="FILE", hidden=True)],
    watch: Annotated[
        str | None,
        typer.Option("--watch", metavar="DURATION", help="Keep looking, to catch a loop."),
    ] = None,
    expect: Annotated[
        str | None,
        typer.Option("--expect", metavar="REPORT", help="A prediction, saved with -o json."),
    ] = None,
    wait: Annotated[
        str | None,
        typer.Option("--wait", metavar="DURATION", help="First wait for the predicted restarts."),
    ] = None,
    planned: Annotated[
        bool, typer.Option("--planned", help="Check only what was predicted, and accept that.")
    ] = False,
    profile: ProfileName = None,
) -> int:
    """Show what really rolled since a snapshot.

    It compares templates, pods, container restarts and config in the snapshot's namespaces, and
    lists the other objects that have gone.

    \b
    Examples:
      kubectl rollsafe verify before.json
      kubectl rollsafe verify before.json --watch 2m --expect rehearsal.json
    """
    if (wait or planned) and expect is None:
        raise InputError(f"{'--wait' if wait else '--planned'} needs a prediction: pass --expect")
    snapshot = snapshots.read(file)
    settings = run.Options(
        namespace=source.namespace,
        all_namespaces=source.all_namespaces,
        selector=source.labels(),
        profile=options.load_profile(profile),
        wait=durations.seconds(wait, "--wait") if wait is not None else 0,
        watch=durations.seconds(watch, "--watch") if watch is not None else 0,
        prediction=expectations.read(expect, snapshot, is_plan=planned)
        if expect is not None
        else None,
    )
    gated = gate.load()
    report = run.verify(snapshot, source.open(), settings, output.announce)
    return output.show(gated(report), shown, rehearsals.verification_page)
