"""`kubectl rollsafe snapshot`."""

from pathlib import Path
from typing import Annotated

import typer

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.options import SourceFlags, Targets
from kubectl_rollsafe.cli.output import OutputFlags
from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.files import atomic, snapshots
from kubectl_rollsafe.report import rehearsals

WithSecrets = Annotated[
    bool, typer.Option("--with-secrets", help="Save Secret values in the file.")
]


def command(
    shown: OutputFlags,
    source: SourceFlags,
    to: Annotated[Path, typer.Option("--to", metavar="FILE", help="Where to write it.")],
    targets: Targets = None,
    with_secrets: WithSecrets = False,
) -> int:
    """Save the objects that matter, for --live and verify.

    The file is a v1 List that only you can read. Secret values, and their copies in other objects,
    become digests, which still show whether they changed. A name that ends in .gz is compressed.

    \b
    Examples:
      kubectl rollsafe snapshot -n logging --to before.json
      kubectl rollsafe snapshot -n db statefulset/main --to before.json
    """
    atomic.require_writable(to)
    live = source.open()
    scope = source.scope(live, targets)
    output.announce(f"reading {live.source}")
    whole = capture.of(live, scope.namespace)
    taken = snapshot.within(whole, scope)
    taken = taken if with_secrets else snapshot.withheld(taken, whole)
    snapshots.write(taken, to)
    return output.show(snapshot.report(taken, str(to)), shown, rehearsals.snapshot_page)
