"""Which live objects may hold a hash."""

from collections.abc import Sequence

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.kube import gotypes, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.verdicts import UndecidedError
from kubectl_rollsafe.operators.hashes import checks
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.workflows import concurrency, family
from kubectl_rollsafe.workflows.results import Unseen
from kubectl_rollsafe.workflows.scope import Scope

Found = tuple[list[Object], list[Unseen]]

# Secrets are only listed when asked for by name.
_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "Pod", "ConfigMap")


def in_scope(live: Live, scope: Scope, profile: Profile | None) -> Found:
    """Naming a custom resource covers all that it owns."""
    if not scope.targets:
        return everything(live, scope, profile)
    named, unseen = scope.named(live)
    custom = [obj for obj in named if gotypes.of(obj) is None]
    if not custom:
        return named, unseen
    homes = {objects.namespace(obj) for obj in custom}
    home = next(iter(homes)) if len(homes) == 1 else None
    others, gaps = everything(live, Scope(home or scope.namespace), profile)
    owners = {objects.key(obj) for obj in custom}
    owned = [
        obj
        for obj in others
        if any(
            (*objects.group_kind(reference), namespace, reference.get("name")) in owners
            for reference in family.owner_chain(live, obj)
            for namespace in (objects.namespace(obj), "")
        )
    ]
    return list({objects.key(obj): obj for obj in named + owned}.values()), unseen + gaps


def everything(live: Live, scope: Scope, profile: Profile | None) -> Found:
    def read(resource: Resource) -> Sequence[Object] | Unseen:
        try:
            return live.list(resource, scope.namespace, scope.selector, _shrunk)
        except UndecidedError as error:
            # Files are taken as the user's choice of what to look at.
            return Unseen.of(str(resource), error) if live.client else ()

    answers = concurrency.each(live, read, _resources(live, profile))
    found = [obj for answer in answers if not isinstance(answer, Unseen) for obj in answer]
    return found, [answer for answer in answers if isinstance(answer, Unseen)]


def _resources(live: Live, profile: Profile | None) -> Sequence[Resource]:
    if live.client is None:
        return live.resources()
    declared = {kind for kind, own in profile.kinds.items() if own.hashes} if profile else set()
    custom = [
        resource
        for resource in live.resources()
        if resource.group_kind in checks.CUSTOM_KINDS
        or (resource.kind not in _KINDS and {resource.kind, str(resource.group_kind)} & declared)
    ]
    return [*map(live.builtin, _KINDS), *custom]


def _shrunk(obj: Object) -> Object | None:
    """The pods of Kubernetes' own workloads only repeat their templates."""
    owner = objects.group_kind(objects.owner_reference(obj) or {})
    if obj["kind"] == "Pod" and owner.group in ("apps", "batch"):
        return None
    return objects.without(obj, "metadata", "managedFields")
