"""Replacement pods that admission would refuse: by a dry-run, or by our models of it."""

import re
from collections.abc import Iterator

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, objects, podsecurity, podspecs
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.predict import dryrun
from kubectl_rollsafe.predict.outages import limits
from kubectl_rollsafe.predict.outages.aftermath import Aftermath

# What a refusal says, and the kinds of which a write may mend it.
_MENDED_BY = {
    "service ?account": ("ServiceAccount",),
    "PriorityClass": ("PriorityClass",),
    "RuntimeClass": ("RuntimeClass",),
    "failed quota": ("ResourceQuota", "LimitRange"),
    "exceeded quota|usage per|request ratio|equal to .* limit": ("LimitRange",),
    "PodSecurity": ("Namespace",),
    "ValidatingAdmissionPolicy": ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
    "admission webhook": ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
}
_BY_NAME = ("ServiceAccount", "PriorityClass", "RuntimeClass")


def checked(aftermath: Aftermath, item: Item, client: Client | None) -> Item:
    before, after = item.timeline.before, item.timeline.after
    if after is None or item.has(Code.PODS_REFUSED):
        return item
    if item.key.group_kind == ("", limits.RANGE):
        return item.finding(*limits.of_range(aftermath, item))
    if item.key.group_kind == ("", limits.QUOTA):
        return item.finding(*limits.of_quota(aftermath, item))
    if before and item.key.group_kind == ("", "Namespace"):
        return item.finding(*_of_namespace(aftermath, before, after))
    rolls = item.outcome in (*ROLLED, Outcome.DEFERRED)
    if not (before and rolls and podspecs.template_path(after)):
        return item
    if client and kinds.of(after):
        try:
            return item.finding(*_by_dry_run(aftermath, before, after, client))
        except dryrun.UnavailableError as error:
            item = item.noting(f"Its new pod was not tried against admission: {error}.")
    return item.finding(*_by_models(aftermath, after))


def _of_namespace(aftermath: Aftermath, before: Object, after: Object) -> Iterator[Finding]:
    level, minor = objects.labels(after).get(podsecurity.ENFORCE), aftermath.live.minor
    if podsecurity.enforced(after) in (None, podsecurity.enforced(before)):
        return
    refused = {
        fleet.key: found
        for fleet in aftermath.fleets(objects.name(after))
        if fleet.template
        and (found := podsecurity.violations(after, fleet.template, minor))
        and not podsecurity.violations(before, fleet.template, minor)
    }
    if refused:
        why = wording.listed(dict.fromkeys(what for each in refused.values() for what in each))
        yield Code.PODS_REFUSED(
            f"The level {level} refuses every new pod of {wording.listed(sorted(refused))}: {why}.",
            "Their running pods stay until they are deleted. Mend their templates first.",
        )
    else:
        aftermath.require_sight(objects.name(after))


def _by_dry_run(
    aftermath: Aftermath, before: Object, after: Object, client: Client
) -> Iterator[Finding]:
    namespace = objects.namespace(before)
    try:
        dryrun.create_pod(client, aftermath.live.builtin("Pod"), _pod(after))
    except RefusedError as refusal:
        said = str(refusal).partition("is forbidden: ")[2] or str(refusal)
    else:
        return  # what the manifests make stricter is found on their own items
    excess = limits.Excess.of(aftermath, said, namespace)
    if excess and not excess.fits() and excess.fits(podspecs.template(before)["spec"]):
        if pace.waits_for_new_pods(after):
            message = "The old pods wait for a new one, and the quota has no room for that."
            yield Code.ROLLOUT_MAY_STALL(message, "Allow maxUnavailable: 1, or raise the quota.")
    elif (excess and excess.fits()) or _may_be_mended(aftermath, said, namespace):
        yield from _by_models(aftermath, after)
    else:
        yield hazards.pods_refused(said)


def _by_models(aftermath: Aftermath, workload: Object) -> list[Finding]:
    return [*_by_level(aftermath, workload), *limits.by_ranges(aftermath, workload)][:1]


def _by_level(aftermath: Aftermath, workload: Object) -> Iterator[Finding]:
    """What only the namespace's new level forbids is that write's doing."""
    home = Key("", "Namespace", "", objects.namespace(workload))
    template = podspecs.template(workload)
    final, written = aftermath.final(home), aftermath.items.get(home)
    first = written.timeline.before if written else final
    minor = aftermath.live.minor
    found = podsecurity.violations(final, template, minor) if final else []
    if found and first and podsecurity.violations(first, template, minor):
        yield hazards.pods_refused(f"its namespace's Pod Security level forbids {', '.join(found)}")


def _pod(workload: Object) -> Object:
    """A StatefulSet's pod mounts claims that its template does not list."""
    template, name = podspecs.template(workload), objects.name(workload)
    claims = map(objects.name, objects.dig(workload, "spec", "volumeClaimTemplates") or ())
    volumes = {volume["name"]: volume for volume in template["spec"].get("volumes") or ()}
    for claim in claims:
        volumes[claim] = {
            "name": claim,
            "persistentVolumeClaim": {"claimName": f"{claim}-{name}-0"},
        }
    metadata = {
        "generateName": f"{name}-",
        "namespace": objects.namespace(workload),
        "labels": objects.labels(template),
        "annotations": objects.annotations(template),
    }
    spec = {**template["spec"], "volumes": list(volumes.values())}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _may_be_mended(aftermath: Aftermath, said: str, namespace: str) -> bool:
    able = {k for words, each in _MENDED_BY.items() if re.search(words, said) for k in each}
    return any(
        kind not in _BY_NAME or item.key.name in re.split(r"[^-.\w]", said)
        for kind in able
        for item in aftermath.written(kind, namespace)
    )
