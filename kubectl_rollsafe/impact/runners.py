"""The things in a namespace that run pods today."""

from kubectl_rollsafe.errors import Lack
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs, resources, sight
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.reader import Reader


@sight.cached
def of(live: Reader, namespace: str) -> list[Object]:
    """The namespace's workloads, and the pods that belong to none of them."""
    with sight.recording() as unread:
        pods = live.every(podspecs.POD, namespace)
    # A pod shows that its workload exists, so files need not hold a kind that has no pods.
    with sight.taking_files_as_whole():
        listed = [o for k in kinds.ROLLING for o in live.every(resources.kind_named(k), namespace)]
    # Files with no pod and no workload at all were surely not asked for any.
    sight.record(*(gap if pods or listed else gap._replace(lack=Lack.EVIDENCE) for gap in unread))
    listed += live.every(resources.kind_named("CronJob"), namespace)
    found = {objects.key(obj): obj for obj in listed}
    for pod in filter(podspecs.is_active, pods):
        if (key := owners.workload_key(pod)) not in found:
            with sight.glancing():  # without its owners, a pod stands for itself
                runner = owners.runner(live, pod)
            if key and objects.key(runner) != key:
                _record_absence(live, key.group_kind, namespace)
            found.setdefault(objects.key(runner), runner)
    return list(found.values())


def _record_absence(live: Reader, kind: objects.GroupKind, namespace: str) -> None:
    """Records a gap if the files lack this kind, although a pod names a workload of it."""
    with sight.recording() as unread:
        live.every(kind, namespace)
    sight.record(*(gap._replace(lack=Lack.EVIDENCE) for gap in unread))
