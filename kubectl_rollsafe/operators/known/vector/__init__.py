"""kaasops/vector-operator: the hashes of its config, global options and pipelines."""

from kubectl_rollsafe.operators.known.vector import checks, hashes
from kubectl_rollsafe.operators.known.vendor import Recipe, Vendor

VENDOR = Vendor(
    recipes={
        "vector-config": Recipe(("Secret",), lambda obj, _: hashes.config_hash(obj)),
        "vector-global": Recipe(hashes.VECTOR_KINDS, lambda obj, _: hashes.global_hash(obj)),
        "vector-pipeline": Recipe(hashes.PIPELINE_KINDS, lambda obj, _: hashes.pipeline_hash(obj)),
    },
    checks=(checks.check,),
    custom_kinds=checks.KINDS,
)
