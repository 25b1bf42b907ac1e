"""`kubectl rollsafe inspect`."""

from kubectl_rollsafe.cli import options, output
from kubectl_rollsafe.cli.contexts import Contexts, across
from kubectl_rollsafe.cli.options import ProfileName, SourceFlags, Targets
from kubectl_rollsafe.cli.output import OutputFlags
from kubectl_rollsafe.commands.inspect import run
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.report import inspection


def command(
    shown: OutputFlags,
    source: SourceFlags,
    targets: Targets = None,
    profile: ProfileName = None,
    contexts: Contexts = None,
) -> int:
    """Find what any upgrade may trip over, with no manifest.

    It lists workloads and operator-owned pods under their top owner, with who manages each and
    how they notice change. Naming a custom resource covers all that it owns. With -o wide, each
    last-applied record is set against the live object.

    \b
    Examples:
      kubectl rollsafe inspect -A
      kubectl rollsafe inspect -n kafka kafkacluster/main -o wide
      kubectl rollsafe inspect --live before.json
    """
    chosen = options.load_profile(profile)

    def inspected(each: SourceFlags) -> Report:
        live = each.open()
        report = run.inspect(live, each.scope(live, targets), chosen, fields=shown.output == "wide")
        return report.knowing(live.secret_values(report.quoted))

    return output.show(across(source, contexts, inspected), shown, inspection.page)
