"""The server's dry-run of the pod that would replace a workload's old ones."""

import re
from dataclasses import dataclass

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs, quantity, resources
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.podresources import Amounts
from kubectl_rollsafe.predict.writes import dryrun

_EXCEEDED = re.compile(r"exceeded quota: \S+, requested: (\S+),")


@dataclass(frozen=True)
class Trial:
    """One of these is set, or none if the pod was not sent."""

    admitted: Object | None = None
    refusal: str = ""
    error: UndecidedError | None = None

    @property
    def excess(self) -> Amounts:
        """What the pod asks of the limits that have no room for it. Quotas are checked last."""
        said = _EXCEEDED.search(self.refusal)
        return quantity.amounts(dict(re.findall("([^,=]+)=([^,]+)", said[1] if said else "")))


def gets_new_pods(item: Item) -> bool:
    before, after = item.timeline.before, item.timeline.after
    rolls = item.outcome in (*ROLLED, Outcome.DEFERRED)
    return bool(rolls and before and after and podspecs.template_path(after))


def run(aftermath: Aftermath, client: Client) -> dict[Key, Trial]:
    """For each of Kubernetes' own workloads that gets new pods."""
    rolling = filter(gets_new_pods, aftermath.items.values())
    workloads = [w for item in rolling if (w := item.timeline.after) and kinds.of(w)]
    answers = concurrency.each(aftermath.live, lambda each: _tried(client, each), workloads)
    return dict(zip(map(objects.key, workloads), answers, strict=True))


def _tried(client: Client, workload: Object) -> Trial:
    try:
        return Trial(dryrun.create_pod(client, resources.builtin_named("Pod"), _pod(workload)))
    except RefusedError as refusal:
        return Trial(refusal=str(refusal).partition("is forbidden: ")[2] or str(refusal))
    except UndecidedError as error:
        return Trial(error=error)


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
