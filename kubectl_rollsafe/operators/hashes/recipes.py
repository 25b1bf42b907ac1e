"""The hash recipes by name, Kubernetes' own and the vendors', and the hash of one manifest."""

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, revisions, roundtrip
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.known.vendor import Recipe

# Kubernetes' own, which hash a template once the server has added its defaults.
OF_REVISIONS = {
    "statefulset": Recipe(("StatefulSet",), revisions.statefulset_name, of_workloads=True),
    "deployment": Recipe(("Deployment",), revisions.workload_hash, of_workloads=True),
    "daemonset": Recipe(("DaemonSet",), revisions.workload_hash, of_workloads=True),
}
ALL = OF_REVISIONS | known.RECIPES
NAMES = tuple(ALL)
KINDS = {name: recipe.kinds for name, recipe in ALL.items()}
OF_WORKLOADS = tuple(name for name, recipe in ALL.items() if recipe.of_workloads)
OVER_A_LIST = tuple(name for name, recipe in ALL.items() if recipe.over_a_list)


def compute(name: str, obj: Object, *, minor: int | None = None) -> str:
    """The hash of a manifest exactly as given: no defaults are added."""
    try:
        return ALL[name].compute(obj, minor)
    except roundtrip.DecodeError as error:
        raise InputError(f"{objects.key(obj)} cannot be hashed: {error}") from error
