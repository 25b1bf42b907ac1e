"""Stakater Reloader: which workloads it rolls, and the digest that it rolls them with."""

from kubectl_rollsafe.operators.hashes import contents
from kubectl_rollsafe.operators.known.reloader import checks, hashes, watching
from kubectl_rollsafe.operators.known.vendor import Recipe, Vendor

VENDOR = Vendor(
    recipes={"reloader": Recipe(contents.KINDS, lambda obj, _: hashes.digest(obj))},
    checks=(checks.check,),
    config_watchers={"Reloader": watching.Reloader},
    plain_annotations=("reloader.stakater.com/",),
)
