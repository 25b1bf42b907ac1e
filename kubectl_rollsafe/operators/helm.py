"""Helm's rules: whose an object is, what Helm adds to a render, and how it runs hooks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kubectl_rollsafe.kube import fieldsets, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.server import apply, migration
from kubectl_rollsafe.operators import methods
from kubectl_rollsafe.operators.methods import Hook, Method
from kubectl_rollsafe.operators.profiles.model import WriteMode

FIELD_MANAGER = "helm"
HOOK = "helm.sh/hook"
DELETE_POLICY = "helm.sh/hook-delete-policy"
ANNOTATION_PREFIXES = ("helm.sh/", "meta.helm.sh/")

_NAME = "meta.helm.sh/release-name"
_NAMESPACE = "meta.helm.sh/release-namespace"
_LABELS = {"app.kubernetes.io/managed-by": "Helm"}
_CRDS_FOLDER = re.compile(r"(?:[^/]+/(?:charts/[^/]+/)*)?crds/(?!templates/)")


class ReleaseName(NamedTuple):
    namespace: str
    name: str


@dataclass(frozen=True)
class Options:
    """How an upgrade is run. The defaults are those of the command line."""

    tool: str = "Helm"
    basis: str = "Helm's metadata"
    manager: str = FIELD_MANAGER
    # None follows the newest record.
    server_side: bool | None = None
    forces_conflicts: bool = False
    # A client-side release is replaced, and not patched.
    replaces: bool = False
    takes_ownership: bool = False
    runs_hooks: bool = True
    # What becomes of `crds/`.
    creates_crds: bool = False
    updates_crds: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    # Where the records are, if not in the release's namespace.
    storage: str | None = None
    notes: tuple[str, ...] = ()


def release_of(obj: Object) -> ReleaseName | None:
    """The release that a live object's annotations name, if Helm itself wrote it."""
    # Operators copy their resource's annotations to what they create.
    if _NAME not in objects.annotations(obj) or objects.owner_reference(obj):
        return None
    found = objects.annotations(obj)
    return ReleaseName(found.get(_NAMESPACE) or objects.namespace(obj), found[_NAME])


def is_labelled(obj: Object) -> bool:
    return _LABELS.items() <= objects.labels(obj).items()


def can_adopt(live: Object, release: ReleaseName) -> bool:
    """Whether Helm takes an existing object into this release without --take-ownership."""
    return is_labelled(live) and _marks(release).items() <= objects.annotations(live).items()


def is_applied(live: Object | None, options: Options) -> bool:
    """Whether managedFields show a server-side release, for when no record does."""
    return any(apply.is_applier(entry, options.manager) for entry in fieldsets.entries(live or {}))


def method(
    release: ReleaseName | None,
    options: Options,
    *,
    server_side: bool,
    was_server_side: bool,
) -> Method:
    """How Helm writes an object of `release`. A hook gets None, since Helm does not mark those."""
    patches = WriteMode.REPLACE if options.replaces else WriteMode.CLIENT_APPLY
    return Method(
        WriteMode.SERVER_APPLY if server_side else patches,
        options.basis,
        options.manager,
        force=options.forces_conflicts and release is not None,
        tool=options.tool,
        by_helm=True,
        labels={**options.labels, **(_LABELS if release else {})},
        annotations={**options.annotations, **(_marks(release) if release else {})},
        takeover=None if was_server_side else migration.updates_of(options.manager),
        uses_kubectl=False,
        notes=options.notes,
    )


def hook_events(manifest: Object) -> set[str]:
    """The events at which the manifest runs as a hook. An ordinary one has none."""
    return {event.lower() for event in methods.words(manifest, HOOK)}


def hook(manifest: Object, options: Options, *, installs: bool, server_side: bool) -> Hook | None:
    """How Helm runs the manifest as a hook, in an install or an upgrade. None if it is none."""
    if not (events := hook_events(manifest)):
        return None
    action = "install" if installs else "upgrade"
    policies = {policy.lower() for policy in methods.words(manifest, DELETE_POLICY)}
    deletes = objects.group_kind(manifest) != CRD
    return Hook(
        runs=options.runs_hooks and bool(events & {f"pre-{action}", f"post-{action}"}),
        is_late=f"post-{action}" in events,
        deleted_before=deletes and (not policies or "before-hook-creation" in policies),
        deleted_after=deletes and "hook-succeeded" in policies,
        applies=server_side,
    )


def is_kept(live: Object) -> bool:
    """Whether Helm leaves the object in place once the chart has dropped it."""
    return objects.annotations(live).get("helm.sh/resource-policy") == "keep"


def is_in_crds_folder(template: str | None) -> bool:
    """Whether this file of a chart is in its own `crds/`, or in a subchart's."""
    return bool(_CRDS_FOLDER.match(template or ""))


def _marks(release: ReleaseName) -> dict[str, str]:
    return {_NAME: release.name, _NAMESPACE: release.namespace}
