"""The pod spec that the operator rendered and hashed, worked back from the live pod."""

from collections.abc import Iterator
from dataclasses import replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import differences, gotypes, objects, paths, roundtrip, wellknown
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.openstack import hashes
from kubectl_rollsafe.operators.profiles.model import Holder, StoredHash

# The operator fills in few fields. Naming those, and not the ones that defaults and admission
# add, also undoes admission that nobody here has seen.
_SPEC_FIELDS = ("terminationGracePeriodSeconds", "serviceAccountName")
_CONTAINER_FIELDS = ("name", "command", "args", "env", "volumeMounts", "securityContext")
_DEFAULT_MODE = 0o644
_OWN_TOLERATION_SECONDS = 120


def judge(subject: Subject, place: StoredHash, reading: Reading) -> Reading:
    pod, owner = subject.live, _owner(subject, place)
    minors = (place.api_minor, None)
    likely, running = (
        [hashes.pod_spec_hash(spec, minor) for spec in specs for minor in minors]
        for specs in (rendered_specs(pod, owner), _running_specs(pod, owner))
    )
    reading = reading.against(*likely)
    if reading.state == State.MISSING:
        return reading.noting("The computed hash is of the live pod, less defaults and admission.")
    if reading.state == State.MATCH:
        return reading
    if reading.stored in running:
        return reading.noting("The owner's image or node selector has changed since.")
    return replace(reading, computed=None).opaque(
        "The live pod, less defaults and admission, does not give this hash. Either the operator "
        "rendered something else or admission changed it: pass the render with -f."
    )


def changes(subject: Subject, place: StoredHash, reading: Reading, render: Object) -> list[Cause]:
    gotype = gotypes.named("PodSpec", place.api_minor)
    specs = _hashed_spec(subject, place, reading), render.get("spec")
    before, after = (roundtrip.through(spec, gotype) for spec in specs)
    return differences.between(before, after, gotype, ("spec",))


def _owner(subject: Subject, place: StoredHash) -> Object:
    return subject.owner() if place.holder == Holder.OWNER else {}


def _hashed_spec(subject: Subject, place: StoredHash, reading: Reading) -> Object:
    for spec in rendered_specs(subject.live, _owner(subject, place)):
        if reading.stored in [hashes.pod_spec_hash(spec, m) for m in (place.api_minor, None)]:
            return spec
    raise UndecidedError("the hashed spec is not known", "Pass the render with -f.")


def _running_specs(pod: Object, owner: Object) -> Iterator[Object]:
    """The render if the pod's image, and perhaps its node selector, were once the owner's."""
    env = objects.dig(owner, "spec", "env")
    for selector in objects.dig(pod, "spec", "nodeSelector"), None:
        yield from rendered_specs(pod, {"spec": {"env": env, "nodeSelector": selector}})


def rendered_specs(pod: Object, client: Object) -> Iterator[Object]:
    """The specs that the operator may have built to get this live pod, the likeliest first.

    The pod cannot tell whether its `imagePullPolicy` is the operator's or the default. The image
    and the node selector, which admission may rewrite, are taken from the client.
    """
    live = roundtrip.through(pod.get("spec"), gotypes.named("PodSpec"))
    first: Object = next(iter(live.get("containers") or []), {})
    container = {field: first[field] for field in _CONTAINER_FIELDS if field in first}
    container["env"] = _declared_env(container.get("env") or [], client)
    container["volumeMounts"] = _without_token(container.get("volumeMounts") or [])
    spec = {field: live[field] for field in _SPEC_FIELDS if field in live}
    spec["volumes"] = [_undefaulted(volume) for volume in _without_token(live.get("volumes") or [])]
    # Admission gives a pod the same two tolerations, but for 300 seconds.
    spec["tolerations"] = [
        toleration
        for toleration in live.get("tolerations") or []
        if toleration.get("tolerationSeconds") == _OWN_TOLERATION_SECONDS
    ]
    spec["nodeSelector"] = objects.dig(client, "spec", "nodeSelector")
    container["image"] = objects.dig(client, "spec", "containerImage") or first.get("image")

    # The operator began to set the pull policy after it had begun to set tolerations.
    policies = [first.get("imagePullPolicy"), None] if spec["tolerations"] else [None]
    for policy in policies:
        yield {**spec, "containers": [hashes.set_only({**container, "imagePullPolicy": policy})]}


def _declared_env(env: list[Object], client: Object) -> list[Object]:
    """The variables, with each reference spelled as in the client, free of defaults."""
    own = {"env": objects.dig(client, "spec", "env")}
    checked = roundtrip.through(own, gotypes.named("Container")).get("env", [])
    declared = {entry["name"]: entry for entry in checked}
    return [
        declared.get(entry.get("name"), entry) if "valueFrom" in entry else entry for entry in env
    ]


def _without_token(entries: list[Object]) -> list[Object]:
    return [e for e in entries if not e.get("name", "").startswith(wellknown.TOKEN_VOLUME_PREFIX)]


def _undefaulted(volume: Object) -> Object:
    mode = (paths.ANY, "defaultMode")
    return paths.remove(volume, mode) if paths.get(volume, mode) == _DEFAULT_MODE else volume
