"""The profile that would settle an `unknown` that comes from an unanswered call."""

from collections.abc import Sequence

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import Object


def profile(workloads: Sequence[Object]) -> str | None:
    """For workloads that have no profile, and that the operator rendered again as they are."""
    if not workloads:
        return None
    references = [objects.owner_reference(workload) for workload in workloads]
    owners = sorted({objects.group_kind(each) for each in references if each})
    name = owners[0].kind.lower() if owners else "my-operator"
    document: Object = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": name}
    if all(references):
        document["match"] = [{"owner": str(owner)} for owner in owners]
    document["restartsBy"] = "template"
    if any(map(kinds.is_on_delete, workloads)):
        document["deletesOutdated"] = True
    return manifests.dump([document])
