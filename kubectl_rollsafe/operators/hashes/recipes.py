"""The hash recipes by name, and the hash of one manifest under each.

Profiles are validated against `NAMES` on every run, so the code of a recipe is only imported
when something is hashed.
"""

from collections.abc import Callable

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

_CONFIG = ("ConfigMap", "Secret")

# The kinds of manifest that each recipe hashes.
KINDS: dict[str, tuple[str, ...]] = {
    "statefulset": ("StatefulSet",),
    "deployment": ("Deployment",),
    "daemonset": ("DaemonSet",),
    "openstack-podspec": ("Pod", "Job"),
    "openstack-configmap": ("ConfigMap",),
    "openstack-secret": ("Secret",),
    "openstack-config-hash": _CONFIG,
    "ydb": ("Storage", "Database", "StorageNodeSet", "DatabaseNodeSet"),
    "kubeblocks": ("InstanceSet",),
    "vector-config": ("Secret",),
    "vector-global": ("Vector", "VectorAggregator", "ClusterVectorAggregator"),
    "vector-pipeline": ("VectorPipeline", "ClusterVectorPipeline"),
    "kustomize": _CONFIG,
    "reloader": _CONFIG,
}
NAMES = tuple(KINDS)
# Kubernetes' own, which hash a template once the server has added its defaults.
OF_REVISIONS = ("statefulset", "deployment", "daemonset")
# Those that every object of their kind gets.
OF_WORKLOADS = (*OF_REVISIONS, "kubeblocks")
# One hash covers several objects, which `compute` takes as a List.
OVER_A_LIST = ("openstack-config-hash",)


def compute(name: str, obj: Object, *, minor: int | None = None) -> str:
    """The hash of a manifest exactly as given: no defaults are added."""
    from kubectl_rollsafe.kube import revisions, roundtrip
    from kubectl_rollsafe.operators.known import kustomize, ydb
    from kubectl_rollsafe.operators.known.kubeblocks import hashes as kubeblocks
    from kubectl_rollsafe.operators.known.openstack import hashes as openstack
    from kubectl_rollsafe.operators.known.reloader import hashes as reloader
    from kubectl_rollsafe.operators.known.vector import hashes as vector

    recipe: dict[str, Callable[[], str]] = {
        "statefulset": lambda: revisions.statefulset_name(obj, minor),
        "deployment": lambda: revisions.workload_hash(obj, minor),
        "daemonset": lambda: revisions.workload_hash(obj, minor),
        "openstack-podspec": lambda: openstack.pod_spec_hash(_pod_spec(obj), minor),
        "openstack-configmap": lambda: openstack.configmap_hash(obj),
        "openstack-secret": lambda: openstack.secret_hash(obj),
        "openstack-config-hash": lambda: openstack.config_hash(obj.get("items", [obj])),
        "ydb": lambda: ydb.checksum(obj),
        "kubeblocks": lambda: kubeblocks.revision(revisions.template(obj)),
        "vector-config": lambda: vector.config_hash(obj),
        "vector-global": lambda: vector.global_hash(obj),
        "vector-pipeline": lambda: vector.pipeline_hash(obj),
        "kustomize": lambda: kustomize.suffix(obj),
        "reloader": lambda: reloader.digest(obj),
    }
    try:
        return recipe[name]()
    except roundtrip.DecodeError as error:
        raise InputError(f"{objects.key(obj)} cannot be hashed: {error}") from error


def _pod_spec(obj: Object) -> Object:
    return objects.dig(obj, "spec", "template", "spec") or obj.get("spec") or {}
