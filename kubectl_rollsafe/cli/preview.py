"""`kubectl rollsafe preview`."""

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.contexts import Contexts, across
from kubectl_rollsafe.cli.options import Filenames, GateFlags, SourceFlags, WriterFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.predict import run
from kubectl_rollsafe.report import outcomes


def command(
    shown: PreviewOutputFlags,
    writer: WriterFlags,
    source: SourceFlags,
    gate: GateFlags,
    filenames: Filenames = None,
    contexts: Contexts = None,
) -> int:
    """Show the patch that manifests cause, and which pods restart.

    It only reads and dry-runs. How the objects are written comes from the flags, else from the
    operator's profile, else from the traces on each live object.

    \b
    Examples:
      kubectl rollsafe preview -f rendered.yaml
      helm upgrade db ./chart -n db --dry-run=server -o json |
        kubectl rollsafe preview -f -
      kubectl rollsafe preview --live before.yaml -f rendered.yaml --write replace
    """
    settings = writer.settings(source)
    gated = gate.load()
    documents = source.read(filenames)
    report = across(source, contexts, lambda each: run.preview(each.open(), documents, settings))
    return output.show(gated(report), shown, outcomes.page)
