"""`kubectl rollsafe stabilize`."""

import json
import shutil
import sys
from typing import Annotated, Literal

import typer

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.options import Filenames, SourceFlags, WriterFlags
from kubectl_rollsafe.commands.stabilize import run
from kubectl_rollsafe.commands.stabilize.run import Stabilized, StabilizeOptions
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import Document, sources
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import ExitCode
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.operators.fixes.marks import Marks
from kubectl_rollsafe.report import stabilize

KeepContainers = Annotated[
    list[str] | None,
    typer.Option("--keep-container", metavar="NAME", help="Keep it if the manifest drops it."),
]
KeepLabels = Annotated[
    list[str] | None,
    typer.Option("--keep-label", metavar="PATTERN", help="Keep it if nothing else rolls pods."),
]
KeepAnnotations = Annotated[
    list[str] | None,
    typer.Option("--keep-annotation", metavar="PATTERN", help="The same, for an annotation."),
]
FillSections = Annotated[
    list[str] | None,
    typer.Option("--fill-section", metavar="NAME", help="Keep this section of config files."),
]
ShowSecrets = Annotated[
    bool, typer.Option("--show-secrets", help="Let live Secret values into the output.")
]
Form = Annotated[
    Literal["yaml", "json"], typer.Option("--output", "-o", metavar="FORMAT", help="yaml or json.")
]


def command(
    writer: WriterFlags,
    source: SourceFlags,
    filenames: Filenames = None,
    containers: KeepContainers = None,
    labels: KeepLabels = None,
    annotations: KeepAnnotations = None,
    sections: FillSections = None,
    show_secrets: ShowSecrets = False,
    form: Form = "yaml",
) -> int:
    """Rewrite manifests so that they cause no needless restart.

    It restores the live order and spelling where those mean nothing, and keeps what the write would
    lose. Each fix, and each restart that remains, is named on stderr. Once it has printed the
    manifests, it exits 0 whatever restarts remain, so gate on preview.

    \b
    Examples:
      kubectl rollsafe stabilize -f new.yaml > stable.yaml
      kustomize build . | kubectl rollsafe stabilize -f -
      helm upgrade db . -n db --dry-run=server | kubectl rollsafe stabilize -f -
      kubectl rollsafe stabilize -f new.yaml --keep-container exporter
      kubectl rollsafe stabilize -f new.yaml --fill-section hosts
    """
    settings = writer.settings(source)
    documents = _read(source, filenames)
    marks = Marks(tuple(labels or ()), tuple(annotations or ()))
    asked = StabilizeOptions(tuple(containers or ()), tuple(sections or ()), show_secrets, marks)
    result = (
        run.stabilize(source.open(), documents, settings, asked) if documents else Stabilized(())
    )
    if not show_secrets:
        result = run.without_secrets(result, documents)
    if secrets.has_stand_in(result.manifests):
        holders = wording.listed(map(objects.key, filter(secrets.has_stand_in, result.manifests)))
        raise InputError(
            f"{holders} would get a value that the snapshot withholds; "
            "run against the cluster, or on a snapshot taken --with-secrets"
        )
    if form == "json":
        listed = {"apiVersion": "v1", "kind": "List", "items": result.manifests}
        output.write_data(json.dumps(listed, indent=2) + "\n")
    else:
        output.write_data(manifests.dump(result.manifests))
    # In a log, a fix or a command to copy stays on one line.
    width = shutil.get_terminal_size().columns if sys.stderr and sys.stderr.isatty() else None
    for line in stabilize.lines(result, width):
        output.say(line)
    return ExitCode.SAFE


def _read(source: SourceFlags, filenames: list[str] | None) -> list[Document]:
    """The manifests. Stdin may be empty, since Helm post-renders an empty chart too."""
    if filenames != [sources.STDIN] or sources.STDIN in (source.live or ()):
        return source.read(filenames)
    name, text = next(sources.texts(sources.STDIN, False))
    return manifests.from_text(text, name)
