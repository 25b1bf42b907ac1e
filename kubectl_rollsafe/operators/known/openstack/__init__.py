"""The OpenStack operators: the hashes of pod specs, ConfigMaps and Secrets."""

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes import contents
from kubectl_rollsafe.operators.known.openstack import checks, hashes, renders
from kubectl_rollsafe.operators.known.vendor import Recipe, Reconstruction, Vendor


def _pod_spec_hash(obj: Object, minor: int | None) -> str:
    spec = objects.dig(obj, "spec", "template", "spec") or obj.get("spec") or {}
    return hashes.pod_spec_hash(spec, minor)


VENDOR = Vendor(
    recipes={
        "openstack-podspec": Recipe(
            ("Pod", "Job"),
            _pod_spec_hash,
            reconstruction=Reconstruction(renders.judge, renders.changes),
        ),
        "openstack-configmap": Recipe(("ConfigMap",), lambda obj, _: hashes.configmap_hash(obj)),
        "openstack-secret": Recipe(("Secret",), lambda obj, _: hashes.secret_hash(obj)),
        "openstack-config-hash": Recipe(
            contents.KINDS,
            lambda obj, _: hashes.config_hash(obj.get("items", [obj])),
            over_a_list=True,
        ),
    },
    checks=(checks.check,),
    custom_kinds=(hashes.CLIENT,),
)
