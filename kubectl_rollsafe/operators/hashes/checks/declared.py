"""The hashes that a profile locates: an operator's digest of what it rendered."""

from collections.abc import Iterator
from functools import partial

from kubectl_rollsafe.kube import bookkeeping, differences, objects, paths
from kubectl_rollsafe.operators import comparisons
from kubectl_rollsafe.operators.hashes import readings, recipes
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.profiles.model import Holder, StoredHash


def check(subject: Subject) -> Iterator[Reading]:
    for place in subject.behaviour.hashes:
        holder = objects.owner_reference(subject.live) if place.holder == Holder.OWNER else None
        deciding = place == subject.behaviour.deciding_hash
        reading = Reading(
            place.recipe,
            readings.location(place.path, holder),
            decides=deciding or (False if subject.behaviour.restarts_by else None),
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
    if reconstruction := recipes.ALL[place.recipe].reconstruction:
        return reconstruction.judge(subject, place, reading)
    hashed = comparisons.without_ignored(subject.live, subject.behaviour)
    return readings.measure(
        reading,
        lambda r: r.against(recipes.compute(place.recipe or "", hashed, minor=place.api_minor)),
    )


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
    if reconstruction := recipes.ALL[place.recipe].reconstruction:
        causes = reconstruction.changes(subject, place, reading, desired.render.obj)
    else:
        written = desired.stored or desired.render.obj
        before, after = (bookkeeping.stripped(obj) for obj in (subject.live, written))
        causes = [c for c in differences.between(before, after, None) if c.path[0] != "metadata"]
    return reading.becoming(reading.desired, readings.moves(subject.live, causes))
