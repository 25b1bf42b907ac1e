"""Whether the API server serves a manifest's kind in its version."""

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.kube import gotypes, objects, resources
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import schemas


def is_missing(live: Live, manifest: Object) -> bool:
    """Whether the manifest's API version is surely not served."""
    version, kind = manifest["apiVersion"], objects.group_kind(manifest)
    if live.client:
        return not live.resource(version, kind.kind) and version not in live.client.undiscovered
    if kind.group in {"extensions", *(resource.group for resource in resources.builtin())}:
        gotype, minor = gotypes.of(manifest, live.minor), live.minor
        if minor is None:
            # Every version in the table's span that is not in the table was removed before it.
            return gotype is None and "beta" in version
        return minor in gotypes.MINORS and (gotype is None or gotype.minor != minor)
    resource = live.resource_for(kind)
    crd = live.crd(resource) if resource else None
    return bool(crd) and not objects.dig(schemas.version(manifest, crd), "served")
