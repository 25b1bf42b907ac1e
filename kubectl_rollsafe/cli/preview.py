"""`kubectl rollsafe preview`."""

from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.options import AcceptFile, Filenames, SourceFlags, WriterFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.impact import approvals
from kubectl_rollsafe.predict import run
from kubectl_rollsafe.report import outcomes


def command(
    shown: PreviewOutputFlags,
    writer: WriterFlags,
    source: SourceFlags,
    filenames: Filenames = None,
    accept: AcceptFile = None,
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
    approved = options.load_approvals(accept)
    documents = source.read(filenames)
    report = run.preview(source.open(), documents, settings)
    return output.show(approvals.applied(report, approved), shown, outcomes.page)
