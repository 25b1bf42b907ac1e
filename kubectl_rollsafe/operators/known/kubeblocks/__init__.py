"""KubeBlocks: the revisions of an InstanceSet, and what its controller does to pods."""

from kubectl_rollsafe.kube import revisions
from kubectl_rollsafe.operators.known.kubeblocks import checks, hashes, instanceset
from kubectl_rollsafe.operators.known.vendor import Recipe, Vendor

VENDOR = Vendor(
    recipes={
        "kubeblocks": Recipe(
            (checks.KIND.kind,),
            lambda obj, _: hashes.revision(revisions.template(obj)),
            of_workloads=True,
        )
    },
    checks=(checks.check,),
    custom_kinds=(checks.KIND,),
    rollout_rules={"instanceset": instanceset.roll},
)
