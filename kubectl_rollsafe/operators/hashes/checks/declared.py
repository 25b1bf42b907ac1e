"""The hashes that a profile locates: an operator's digest of what it rendered."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import bookkeeping, differences, gotypes, objects, paths, roundtrip
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import comparisons
from kubectl_rollsafe.operators.hashes import readings, recipes
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.openstack import hashes as openstack
from kubectl_rollsafe.operators.profiles.model import Holder, StoredHash

_POD_SPEC = "openstack-podspec"


def check(subject: Subject) -> Iterator[Reading]:
    for place in subject.behaviour.hashes:
        holder = objects.owner_reference(subject.live) if place.holder == Holder.OWNER else None
        deciding = place == subject.behaviour.deciding_hash
        reading = Reading(
            place.recipe,
            readings.location(place.path, holder),
            decides=deciding or None,
            expected=place.recipe is not None,
        )
        now, then = partial(_judge, subject, place), partial(_predict, subject, place)
        reading = readings.measure(reading, now, then)
        # One that is only there to be shown may well be absent: releases differ in what they store.
        if place.recipe or reading.stored:
            yield reading


def _judge(subject: Subject, place: StoredHash, reading: Reading) -> Reading:
    owner = subject.owner() if place.holder == Holder.OWNER else None
    reading = reading.holding(place.read(subject.live, owner))
    if place.recipe is None:
        return reading.opaque("The operator hashes inputs that the cluster does not keep.")
    if place.recipe == _POD_SPEC:
        return _judge_pod_spec(subject.live, owner or {}, place, reading)
    hashed = comparisons.without_ignored(subject.live, subject.behaviour)
    return readings.measure(
        reading,
        lambda r: r.against(recipes.compute(place.recipe or "", hashed, minor=place.api_minor)),
    )


def _judge_pod_spec(pod: Object, owner: Object, place: StoredHash, reading: Reading) -> Reading:
    minors = (place.api_minor, None)
    likely, running = (
        [openstack.pod_spec_hash(spec, minor) for spec in specs for minor in minors]
        for specs in (openstack.rendered_specs(pod, owner), _running_specs(pod, owner))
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


def _running_specs(pod: Object, owner: Object) -> Iterator[Object]:
    """The render if the pod's image, and perhaps its node selector, were once the owner's."""
    env = objects.dig(owner, "spec", "env")
    for selector in objects.dig(pod, "spec", "nodeSelector"), None:
        yield from openstack.rendered_specs(pod, {"spec": {"env": env, "nodeSelector": selector}})


def _predict(subject: Subject, place: StoredHash, reading: Reading) -> Reading:
    desired = subject.desired.get(objects.key(subject.live))
    if desired is None:
        return reading
    if place.recipe is None:
        value = paths.get(desired.render.obj, place.path) if place.holder == Holder.SELF else None
        return reading.becoming(None if value is None else str(value))
    reading = reading.becoming(comparisons.desired_hash(subject.behaviour, place, desired.render))
    if not reading.will_move or reading.state != State.MATCH or desired.render.defaulted:
        return reading
    if place.recipe == _POD_SPEC:
        gotype = gotypes.named("PodSpec", place.api_minor)
        specs = _hashed_spec(subject, place, reading), desired.render.obj.get("spec")
        before, after = (roundtrip.through(spec, gotype) for spec in specs)
        causes = differences.between(before, after, gotype, ("spec",))
    else:
        written = desired.stored or desired.render.obj
        before, after = (bookkeeping.stripped(obj) for obj in (subject.live, written))
        causes = [c for c in differences.between(before, after, None) if c.path[0] != "metadata"]
    return reading.becoming(reading.desired, readings.moves(subject.live, causes))


def _hashed_spec(subject: Subject, place: StoredHash, reading: Reading) -> Object:
    owner = subject.owner() if place.holder == Holder.OWNER else {}
    for spec in openstack.rendered_specs(subject.live, owner):
        if reading.stored in [openstack.pod_spec_hash(spec, m) for m in (place.api_minor, None)]:
            return spec
    raise UndecidedError("the hashed spec is not known", "Pass the render with -f.")
