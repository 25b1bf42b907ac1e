"""`kubectl rollsafe preview`."""

from kubectl_rollsafe.cli import output
from kubectl_rollsafe.cli.options import Filenames, SourceFlags, WriterFlags
from kubectl_rollsafe.cli.output import PreviewOutputFlags
from kubectl_rollsafe.report import outcomes
from kubectl_rollsafe.workflows.preview import pipeline


def command(
    shown: PreviewOutputFlags, writer: WriterFlags, source: SourceFlags, filenames: Filenames = None
) -> int:
    """Show the patch that manifests cause, and which pods restart.

    It only reads and dry-runs. How the objects are written comes from the flags, else from the
    operator's profile, else from the traces on each live object.

    \b
    Examples:
      kubectl rollsafe preview -f rendered.yaml
      helm template db ./chart | kubectl rollsafe preview -n db -f -
      kubectl rollsafe preview --live before.yaml -f rendered.yaml --write replace
    """
    settings = writer.settings(source)
    documents = source.read(filenames)
    return output.show(pipeline.run(source.open(), documents, settings), shown, outcomes.page)
