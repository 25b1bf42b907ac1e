"""The types that an API server serves, and how kubectl finds one from what the user typed."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Object

CRD = GroupKind("apiextensions.k8s.io", "CustomResourceDefinition")
_VERBS = ("create", "delete", "get", "list", "patch", "update", "watch")


@dataclass(frozen=True)
class Resource:
    """One served type in one version, as discovery describes it."""

    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    # Discovery and our own table may differ in these, and still mean the same type.
    short_names: tuple[str, ...] = field(default=(), compare=False)
    singular: str = field(default="", compare=False)
    verbs: tuple[str, ...] = field(default=_VERBS, compare=False)

    @property
    def group_kind(self) -> GroupKind:
        return GroupKind(self.group, self.kind)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


# The stored kinds, with groups in the server's order of priority. A kind is followed by its short
# names, and by `*` if it belongs to no namespace.
_BUILTIN = {
    "v1": """ConfigMap cm, Endpoints ep, Event ev, LimitRange limits, Namespace ns *, Node no *,
        PersistentVolumeClaim pvc, PersistentVolume pv *, Pod po, PodTemplate,
        ReplicationController rc, ResourceQuota quota, Secret, ServiceAccount sa, Service svc""",
    "apiregistration.k8s.io/v1": "APIService *",
    "apps/v1": """ControllerRevision, DaemonSet ds, Deployment deploy, ReplicaSet rs,
        StatefulSet sts""",
    "events.k8s.io/v1": "Event ev",
    "autoscaling/v2": "HorizontalPodAutoscaler hpa",
    "batch/v1": "CronJob cj, Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest csr *",
    "networking.k8s.io/v1": """IngressClass *, Ingress ing, IPAddress ip *, NetworkPolicy netpol,
        ServiceCIDR *""",
    "policy/v1": "PodDisruptionBudget pdb",
    "rbac.authorization.k8s.io/v1": "ClusterRoleBinding *, ClusterRole *, RoleBinding, Role",
    "storage.k8s.io/v1": """CSIDriver *, CSINode *, CSIStorageCapacity, StorageClass sc *,
        VolumeAttachment *, VolumeAttributesClass vac *""",
    "admissionregistration.k8s.io/v1": """MutatingAdmissionPolicy *,
        MutatingAdmissionPolicyBinding *, MutatingWebhookConfiguration *,
        ValidatingAdmissionPolicy *, ValidatingAdmissionPolicyBinding *,
        ValidatingWebhookConfiguration *""",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition crd crds *",
    "scheduling.k8s.io/v1": "PriorityClass pc *",
    "coordination.k8s.io/v1": "Lease",
    "node.k8s.io/v1": "RuntimeClass *",
    "discovery.k8s.io/v1": "EndpointSlice",
    "resource.k8s.io/v1": "DeviceClass *, ResourceClaim, ResourceClaimTemplate, ResourceSlice *",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema *, PriorityLevelConfiguration *",
}


def builtin() -> list[Resource]:
    """Kubernetes' own resources, for use without a cluster's discovery."""
    return list(_builtin())


@functools.cache
def builtin_by_kind() -> Mapping[GroupKind, Resource]:
    return {resource.group_kind: resource for resource in _builtin()}


@functools.cache
def builtin_named(kind: str) -> Resource:
    return next(resource for resource in _builtin() if resource.kind == kind)


def kind_named(kind: str) -> GroupKind:
    """A built-in kind with its group."""
    return builtin_named(kind).group_kind


def from_crd(crd: Object) -> Resource:
    """The resource at the version that discovery prefers."""
    try:
        spec = crd["spec"]
        names = spec["names"]
        served = [v["name"] for v in spec["versions"] if v.get("served")]
        return Resource(
            group=spec["group"],
            version=max(served or [spec["versions"][0]["name"]], key=_maturity),
            kind=names["kind"],
            plural=names["plural"],
            namespaced=spec.get("scope") != "Cluster",
            short_names=tuple(names.get("shortNames") or ()),
            singular=names.get("singular") or names["kind"].lower(),
        )
    except (AttributeError, LookupError, TypeError):
        raise InputError(
            f"customresourcedefinition/{objects.name(crd)} needs spec.group, spec.names.kind, "
            "spec.names.plural and spec.versions"
        ) from None


def guess_plural(kind: str) -> str:
    """The plural that Kubernetes' generators give a kind, for when no CRD is at hand."""
    word = kind.lower()
    if word == "endpoints":
        return word
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return f"{word}es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return f"{word}s"


def resolve(word: str, candidates: Iterable[Resource]) -> Resource | None:
    """The type meant by a plural, singular, Kind or short name, with `.group` or `.version.group`.

    Where several fit, the earliest candidate wins, as the server's priority does for kubectl.
    """
    name, _, qualifier = word.lower().partition(".")
    known = list(candidates)
    named = [r for r in known if name in (r.plural, r.singular or None, r.kind.lower())]
    named += [r for r in known if name in r.short_names]
    version, dot, group = qualifier.partition(".")
    fits = (
        *(r for r in named if dot and (r.version, r.group) == (version, group)),
        *(r for r in named if qualifier in ("", r.group)),
        # Candidates come in one version, and an object is the same in any.
        *(r for r in named if dot and r.group == group and any(_maturity(version))),
        # kubectl accepts the start of a group's name: `storageclasses.storage`.
        *(r for r in named if r.group.startswith(qualifier)),
    )
    return next(iter(fits), None)


@functools.cache
def _builtin() -> tuple[Resource, ...]:
    return tuple(
        _row(api_version, *row.split())
        for api_version, rows in _BUILTIN.items()
        for row in rows.split(",")
    )


def _row(api_version: str, kind: str, *marks: str) -> Resource:
    group, _, version = api_version.rpartition("/")
    return Resource(
        group,
        version,
        kind,
        guess_plural(kind),
        namespaced="*" not in marks,
        short_names=tuple(mark for mark in marks if mark != "*"),
        singular=kind.lower(),
    )


def _maturity(version: str) -> tuple[int, int, int]:
    """A sort key: v1 ranks over v2beta1 over v1beta2 over v3alpha1 over any other name."""
    match = re.fullmatch(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?", version)
    if not match:
        return (0, 0, 0)
    return ({"alpha": 1, "beta": 2, None: 3}[match[2]], int(match[1]), int(match[3] or 0))
