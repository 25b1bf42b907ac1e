"""What a bare `-- COMMAND` leaves out of a release, so that its answer cannot be "safe"."""

from collections.abc import Sequence

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import DryRun, Settings

# They hold an operator's arguments and settings.
_SETTINGS = (GroupKind("apps", "Deployment"), GroupKind("", "ConfigMap"))


def of_crds(live: Live, documents: Sequence[Document], namespace: str) -> list[Gap]:
    """`documents` are all that `--crds` holds. `namespace` is for those that name none."""
    settings = [d for d in documents if objects.group_kind(d.obj) in _SETTINGS]
    if not settings:
        return []
    unplaced = any(not objects.namespace(document.obj) for document in settings)
    assumed = Settings(namespace if unplaced else None, dry_run=DryRun.CLIENT)
    pipeline = Pipeline.prepare(live, settings, assumed)
    items = map(pipeline.item_for, pipeline.pairs)
    differing = [item.key for item in items if _differs(item.outcome, item.causes)]
    if not differing:
        return []
    return [
        Gap(
            wording.listed(differing),
            "--crds holds a version that is not the running one, and it was not applied, so a new "
            "argument or setting that restarts pods is missed",
            "Pass the release with -f, which runs the command with its arguments and settings.",
        )
    ]


def _differs(outcome: Outcome | None, causes: Sequence[Cause]) -> bool:
    """Its own labels and annotations reach no operator."""
    only_marks = outcome == Outcome.IN_PLACE and all(c.path[0] == "metadata" for c in causes)
    return outcome != Outcome.NONE and not only_marks
