"""The release that a bare `-- COMMAND` stands for: one Deployment that may do anything."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse.release import operators, plan, reading
from kubectl_rollsafe.commands.rehearse.release.plan import Release, Shipped
from kubectl_rollsafe.errors import Gap, InputError, SandboxError, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import objects, podspecs, rbac, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.plane import traits
from kubectl_rollsafe.sandbox.plane.traits import Traits
from kubectl_rollsafe.sandbox.pods import environment, podobjects
from kubectl_rollsafe.sandbox.results import Installation, OperatorWorkload, PodRuntime

_NAME = "rollsafe-command"
_CONTAINER = "command"
# Under the command's HOME, since some clients look only there.
_KUBECONFIG = "/tmp/.kube/config"
# In a container these name places of the image.
_OF_THE_IMAGE = ("HOME", "PATH", "TMPDIR")
# They hold an operator's arguments and settings.
_SETTINGS = (GroupKind("apps", "Deployment"), GroupKind("", "ConfigMap"))


def prepare(
    live: Live, source: Snapshot, shipped: Shipped, runtime: PodRuntime, env_from: str | None
) -> Release:
    """The release for `shipped.local`. Of its documents, only the CRDs are applied."""
    first = next(iter(source.header.namespaces or ()), "default")
    home = shipped.namespace or live.namespace or first
    crds = [document for document in shipped.documents if objects.group_kind(document.obj) == CRD]
    settings = Settings(None, dry_run=DryRun.CLIENT, allow_new=True)
    items = Pipeline.prepare(live, crds, settings).gathered()[0] if crds else []
    final = plan.final_forms(items, {objects.key(each.obj): each.obj for each in crds})
    defined = [_unconverted(crd, source) for crd in final.values()]
    inherited = _inherit(live, env_from, home, shipped) if env_from else _Inherited()
    *_, deployment = scaffold = list(manifests(home, traits.of(source.objects)))
    operator = OperatorWorkload(
        objects.key(deployment),
        {},
        _CONTAINER,
        shipped.local,
        {**inherited.variables, **shipped.env},
        runs_once=True,
    )
    return Release(
        items,
        (*_unapplied(live, shipped.documents, home), *inherited.gaps),
        frozenset(),
        Installation([*defined, *scaffold], [], [operator], runtime),
        inherited.notes,
        secret_values=live.secret_values(),
        scaffold=frozenset(map(objects.key, scaffold)),
        given=inherited.given,
    )


def manifests(namespace: str, cluster: Traits) -> Iterator[Object]:
    """An account with every right, its kubeconfig, and last the Deployment that has both."""
    place, labels = {"name": _NAME, "namespace": namespace}, {"rollsafe/command": "true"}
    yield {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": place}
    yield {
        "apiVersion": f"{rbac.GROUP}/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": _NAME},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", **place}],
    }
    data = {"config": json.dumps(_kubeconfig(namespace, cluster.api_address))}
    yield {"apiVersion": "v1", "kind": "ConfigMap", "metadata": place, "data": data}
    container = {
        "name": _CONTAINER,
        "image": _NAME,
        "env": [{"name": "KUBECONFIG", "value": _KUBECONFIG}, {"name": "TMPDIR", "value": "/tmp"}],
        "volumeMounts": [{"name": "kubeconfig", "mountPath": _KUBECONFIG, "subPath": "config"}],
    }
    pod = {
        "serviceAccountName": _NAME,
        "enableServiceLinks": False,
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "configMap": {"name": _NAME}}],
    }
    # With no replica the sandbox makes the pod itself, so no policy of the namespace can refuse it.
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    yield {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": place, "spec": spec}


def _kubeconfig(namespace: str, address: str) -> Object:
    cluster = {
        "server": f"https://[{address}]" if ":" in address else f"https://{address}",
        "certificate-authority": f"{podobjects.TOKEN_PLACE}/ca.crt",
    }
    context = {"cluster": "sandbox", "user": "operator", "namespace": namespace}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "sandbox",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "operator", "user": {"tokenFile": f"{podobjects.TOKEN_PLACE}/token"}}],
        "contexts": [{"name": "sandbox", "context": context}],
    }


def _unconverted(crd: Object, source: Snapshot) -> Object:
    """The CRD without its conversion webhook, which nothing would serve."""
    if not copying.converts(crd):
        return crd
    kind = resources.from_crd(crd).group_kind
    stored = next((v["name"] for v in crd["spec"]["versions"] if v.get("storage")), None)
    copied = (o["apiVersion"] for o in source.objects if objects.group_kind(o) == kind)
    version = next((each.rpartition("/")[2] for each in copied), None)
    if version not in (None, stored):
        raise InputError(
            f"{objects.key(crd)} needs a conversion webhook to turn the copied {version} objects "
            f"into {stored}, and a bare command has none; pass the release with -f"
        )
    return copying.without_webhook(crd, version)


def _unapplied(live: Live, documents: Sequence[Document], namespace: str) -> Iterator[Gap]:
    """A gap if --crds holds settings that are not the running ones."""
    if not (settings := [d for d in documents if objects.group_kind(d.obj) in _SETTINGS]):
        return
    unplaced = any(not objects.namespace(document.obj) for document in settings)
    assumed = Settings(namespace if unplaced else None, dry_run=DryRun.CLIENT)
    pipeline = Pipeline.prepare(live, settings, assumed)
    items = map(pipeline.item_for, pipeline.pairs)
    # Labels and annotations reach no operator.
    if differing := [item.key for item in items if not item.changes_only_metadata]:
        yield Gap(
            wording.listed(differing),
            "--crds holds a version that is not the running one, and it was not applied, so a new "
            "argument or setting that restarts pods is missed",
            "Pass the release with -f, which runs the command with its arguments and settings.",
        )


@dataclass(frozen=True)
class _Inherited:
    """What --env-from brings, and what an upgrade would have changed in that."""

    variables: dict[str, str] = field(default_factory=dict, repr=False)
    notes: Sequence[str] = ()
    gaps: Sequence[Gap] = ()
    given: Sequence[tuple[Key, frozenset[str] | None]] = ()


def _inherit(live: Live, reference: str, namespace: str, shipped: Shipped) -> _Inherited:
    flag = f"--env-from {reference}"
    try:
        workload = _installed(live, reference, namespace)
        container = operators.main_container(workload)
        variables = environment.variables(_pod_of(workload), container, live.find, {})
    except environment.MissingError as error:
        raise InputError(f"{flag}: {error} is missing") from error
    except (UndecidedError, SandboxError) as error:
        raise InputError(f"{flag}: {error}; set the variables with --env") from error
    passed_over = {*reading.RESERVED, "KUBERNETES_SERVICE_PORT", *_OF_THE_IMAGE, *shipped.env}
    at = (*(podspecs.template_path(workload) or ()), "spec")
    alone = objects.with_value(workload, at, {"containers": [container]})
    found = _Inherited(
        {k: v for k, v in variables.items() if k not in passed_over and "\0" not in v},
        given=[*operators.given(alone, passed_over)],
    )
    # Operators take their pods' images from variables, and may put their own image into pods.
    if versioned := sorted(n for n in found.variables if re.search("IMAGE|VERSION", n.upper())):
        note = (
            f"{flag} brought the installed version's {', '.join(versioned)}. If the new version "
            "sets them differently, pass its values with --env, or a restart will be missed."
        )
        found = replace(found, notes=[note])
    image = container.get("image")
    if stale := sorted(name for name, value in found.variables.items() if image and image in value):
        reason = f"{flag} brought the installed operator's image, which the upgrade changes"
        step = "Pass the release with -f, or set the new value with --env NAME=VALUE."
        found = replace(found, gaps=[Gap(f"the new value of {', '.join(stale)}", reason, step)])
    return found


def _installed(live: Live, reference: str, namespace: str) -> Object:
    """The workload that `[NAMESPACE/]TYPE/NAME` names."""
    *place, word, name = ["", *reference.split("/")][-3:]
    if not (word and name) or reference.count("/") > 2:
        raise InputError(f"--env-from {reference}: write deploy/NAME, or NAMESPACE/deploy/NAME")
    namespace = "".join(place) or namespace
    found = live.get(live.resolve(word), namespace, name)
    if not found or not podspecs.template(found):
        raise InputError(
            f"--env-from {reference}: there is no such workload in namespace {namespace}; "
            "for another, write NAMESPACE/deploy/NAME"
        )
    return found


def _pod_of(workload: Object) -> Object:
    """A pod for the downward API to describe."""
    template = podspecs.template(workload)
    identity = {name: workload["metadata"].get(name) for name in ("name", "namespace", "uid")}
    return {
        "metadata": (template.get("metadata") or {}) | identity,
        "spec": {"serviceAccountName": "default", **template["spec"]},
        "status": {"podIP": "127.0.0.1", "hostIP": "127.0.0.1"},
    }
