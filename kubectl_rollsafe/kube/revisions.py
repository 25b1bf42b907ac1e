"""The hashes by which StatefulSets, Deployments and DaemonSets name a revision of their template.

Templates are hashed as given, so they must be as the API server stores them: with its defaults.
"""

from kubectl_rollsafe.kube import gojson, gotypes, objects, roundtrip, spew, wellknown
from kubectl_rollsafe.kube.objects import Object

_SAFE_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_FNV_OFFSET = 2166136261
_FNV_PRIME = 16777619
_MAX_REVISION_PREFIX = 223


def safe_encode(text: str) -> str:
    """Kubernetes' way to spell a hash without vowels. It cannot be reversed."""
    return "".join(_SAFE_ALPHABET[ord(character) % len(_SAFE_ALPHABET)] for character in text)


def statefulset_name(statefulset: Object, minor: int | None = None) -> str:
    """The name of the ControllerRevision that this StatefulSet's template gets when it is new."""
    suffix = patch_hash(template(statefulset), collisions(statefulset) or 0, minor)
    return f"{objects.name(statefulset)[:_MAX_REVISION_PREFIX]}-{suffix}"


def workload_hash(workload: Object, minor: int | None = None) -> str:
    """A Deployment's `pod-template-hash`, or a DaemonSet's `controller-revision-hash`."""
    return dump_hash(template(workload), collisions(workload), minor)


def template(workload: Object) -> Object:
    return objects.dig(workload, "spec", "template") or {}


def collisions(workload: Object) -> int | None:
    count = objects.dig(workload, "status", "collisionCount")
    return count if isinstance(count, int) else None


def patch_hash(pod_template: Object, collision_count: int, minor: int | None = None) -> str:
    """FNV-1 of the patch that would restore the template, which is a revision's `data`."""
    encoded = roundtrip.through(pod_template, gotypes.named("PodTemplateSpec", minor))
    # The controller builds its patch in an untyped map, where every number is a float.
    patch = {"spec": {"template": {**gojson.through_float64(encoded), "$patch": "replace"}}}
    digest = _FNV_OFFSET
    for byte in f"{gojson.dumps(patch)}{collision_count}".encode():
        digest = (digest * _FNV_PRIME & 0xFFFFFFFF) ^ byte
    return safe_encode(str(digest))


def dump_hash(pod_template: Object, collision_count: int | None, minor: int | None = None) -> str:
    """FNV-1a of the template's Go value. A count of 0 is not the same as no count."""
    data = spew.dump(pod_template, gotypes.named("PodTemplateSpec", minor)).encode()
    if collision_count is not None:
        data += (collision_count & 0xFFFFFFFF).to_bytes(8, "little")
    digest = _FNV_OFFSET
    for byte in data:
        digest = (digest ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return safe_encode(str(digest))


def number(revision: Object) -> int:
    """The place of a ReplicaSet or ControllerRevision in its workload's history; 0 if unknown."""
    text = objects.annotations(revision).get(wellknown.DEPLOYMENT_REVISION, "")
    own = revision.get("revision")
    return own if isinstance(own, int) else int(text) if text.isdecimal() else 0
