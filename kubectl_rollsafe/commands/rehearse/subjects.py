"""The workloads and bare pods whose fate a rehearsal has to tell."""

from dataclasses import dataclass

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.podowners import Index
from kubectl_rollsafe.kube import fieldsets, lastapplied, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators import authorship, helm
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver

# The field managers of tools that deploy what people wrote.
_DEPLOYERS = ("kubectl", "helm", "argocd", "kustomize-controller", "kapp", "Terraform", "HashiCorp")


@dataclass(frozen=True)
class Subjects:
    asked: list[Key]
    # Deployed by hand or by a tool, as an operator's own Deployment is. A write to one still shows.
    left_out: list[Key]


def choose(index: Index, selector: Selector | None, profiles: ProfileResolver) -> Subjects:
    found = [
        key for key in podowners.workloads(index) if podowners.is_selected(key, index, selector)
    ]
    deployed = {key for key in found if _is_deployed(index[key]) and not profiles.pick(index[key])}
    # With nothing else to ask about, leaving them out would make silence look like safety.
    left_out = deployed if len(deployed) < len(found) else set()
    return Subjects([key for key in found if key not in left_out], sorted(left_out))


def is_held_back(obj: Object) -> bool:
    """Whether it is the operator that deletes its outdated pods, when it sees fit."""
    on_delete = objects.dig(obj, "spec", "updateStrategy", "type") == "OnDelete"
    return on_delete or objects.group_kind(obj) == podspecs.POD


def _is_deployed(obj: Object) -> bool:
    if objects.owner_reference(obj):
        return False
    if fieldsets.entries(obj):
        authors = authorship.principals(obj)
        return bool(authors) and all(entry["manager"].startswith(_DEPLOYERS) for entry in authors)
    return bool(helm.release_of(obj)) or lastapplied.ANNOTATION in objects.annotations(obj)
