"""The server's dry-run of the pod that would replace a workload's old ones."""

from collections.abc import Sequence

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact.case import PodDryRun
from kubectl_rollsafe.kube import objects, podspecs, resources
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.predict.writes import dryrun


class PodDryRuns:
    """Asks the server once about each workload's next pod."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._answers: dict[Key, tuple[Object, PodDryRun]] = {}

    def of(self, workloads: Sequence[Object]) -> dict[Key, PodDryRun]:
        answers = concurrency.each(self._live, self.one, workloads)
        return dict(zip(map(objects.key, workloads), answers, strict=True))

    def one(self, workload: Object) -> PodDryRun:
        assert self._live.client is not None
        key = objects.key(workload)
        if key not in self._answers or self._answers[key][0] != workload:
            self._answers[key] = workload, _trial(self._live.client, workload)
        return self._answers[key][1]


def _trial(client: Client, workload: Object) -> PodDryRun:
    try:
        return PodDryRun(
            dryrun.create_pod(client, resources.builtin_named("Pod"), next_of(workload))
        )
    except RefusedError as refusal:
        return PodDryRun(refusal=str(refusal).partition("is forbidden: ")[2] or str(refusal))
    except dryrun.UnavailableError as error:
        return PodDryRun(declined=str(error))
    except UndecidedError as error:
        reason = f"whether new pods are admitted was not checked: {error}"
        return PodDryRun(failure=Gap("", reason, error.next_step))


def next_of(workload: Object) -> Object:
    """The pod that its controller would send. A StatefulSet's also mounts its claims."""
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
