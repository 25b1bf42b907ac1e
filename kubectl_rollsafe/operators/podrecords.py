"""An operator's record on a running pod, against the record that it would write now."""

import hashlib
import json
from collections.abc import Sequence

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import differences, gotypes, objects, paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.rollouts import Change, Rollout
from kubectl_rollsafe.kube.rollouts.change import meaningful
from kubectl_rollsafe.operators.profiles import restarts
from kubectl_rollsafe.operators.profiles.restarts import Content, PodRecord

_OWN_RENDER = "Pass the operator's own render, or use `kubectl rollsafe rehearse -f RELEASE`."


def read(record: PodRecord, pod: Object) -> str | Object | None:
    """The pod's record: a value, or a pod. None if it is missing or corrupt."""
    text = paths.get(pod, record.path)
    if not (text and isinstance(text, str)):
        return None
    if record.holds == Content.VALUE:
        return text
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return None
    recorded = {"spec": content} if record.holds == Content.POD_SPEC else content
    return recorded if isinstance(objects.dig(recorded, "spec", "containers"), list) else None


def consequence(record: PodRecord) -> str:
    """What the operator does about a pod whose record is missing or corrupt."""
    return record.without_record or "replaces the pod"


def outdated(
    record: PodRecord, pod: Object, wanted: Object, owner: Object | None, earlier: Object | None
) -> tuple[Cause, ...]:
    """Why the operator replaces `pod`; nothing if it keeps it.

    `wanted` is the pod as it would make it now, and `earlier` as it last did, if that is kept.
    """
    old, new, place = read(record, pod), read(record, wanted), paths.render(record.path)
    if new is None:
        step = "Check that the profile fits this version, and that the render is the operator's."
        raise UndecidedError(f"the new render has no usable {place}, which decides", step)
    if old is None and record.without_record:
        reason = f"the pod has no usable {place}, so the operator {record.without_record}"
        raise UndecidedError(reason, "Replace the pod once, so that it gets a record.")
    if old is None:
        return (Cause(record.path, Reason.RECORD_MISSING, avoidable=True),)
    marks = tuple(
        Cause(path, Reason.CHANGED, *values)
        for path in (*record.also, *([record.path] if isinstance(old, str) else []))
        if None not in (values := (paths.get(pod, path), paths.get(wanted, path)))
        if values[0] != values[1]
    )
    if isinstance(old, dict):
        return _counted(record, _between(old, new), owner) or marks
    if not marks:
        return ()
    if earlier and read(record, earlier) == old:
        found = _between(earlier, wanted)
    else:
        # The server has added much to a running pod, so only values that both have compare.
        found = [c for c in _between(pod, wanted) if _is_plain_change(c)]
    return tuple(c for c in found if c.path not in (record.path, *record.also)) or marks


def require_current(record: PodRecord, wanted: Object, running: Object) -> None:
    """Refuses a render that was edited after the operator recorded it.

    `running` has the same record, and what it has beyond that record is no edit.
    """
    recorded = read(record, wanted)
    if isinstance(recorded, dict):
        found = _counted(record, _between({"spec": recorded["spec"]}, wanted), None)
    else:
        found = tuple(c for c in _between(running, wanted) if c.path[0] == "spec" and c.after)
    if edit := next((c for c in found if not _is_as_in(running, c)), None):
        reason = f"{paths.render(edit.path)} changes, and {paths.render(record.path)} does not"
        raise UndecidedError(f"{reason}; the operator would have written both", _OWN_RENDER)


def digest(record: PodRecord, pod: Object) -> str | None:
    """A record in a few characters, to show."""
    recorded = read(record, pod)
    if isinstance(recorded, dict):
        return hashlib.sha256(differences.identity(recorded).encode()).hexdigest()[:12]
    return recorded


def held(holder: Object | None, at: Path) -> dict[str, Object]:
    """The whole pods that an object holds, by name."""
    entries = paths.get(holder, at)
    listed = entries if isinstance(entries, list) else ()
    return {objects.name(entry): entry for entry in listed if isinstance(entry, dict)}


def behind(record: PodRecord, at: Path, holder: Object, pods: Sequence[Object]) -> list[Object]:
    """The pods whose record is not the one that their holder has for them."""
    entries = held(holder, at)
    return [
        pod
        for pod in pods
        if (entry := entries.get(objects.name(pod))) and read(record, pod) != read(record, entry)
    ]


def roll(record: PodRecord, at: Path, change: Change) -> Rollout:
    """The rollout rule of a kind that holds whole pods. Unseen pods are taken to be as it says."""
    before, after = held(change.live, at), held(change.stored, at)
    pods = {objects.name(pod): pod for pod in change.pods} or before
    edited = [n for n in pods if n in after and not objects.same(before.get(n), after[n])]
    causes = {n: outdated(record, pods[n], after[n], change.stored, before.get(n)) for n in edited}
    for name in edited:
        if not causes[name] and read(record, before.get(name, {})) == read(record, after[name]):
            require_current(record, after[name], before[name])
    unedited = [pod for name, pod in pods.items() if name not in edited]
    return Rollout(
        len(pods),
        replaced=sum(map(bool, causes.values())),
        causes=tuple({c.path: c for each in causes.values() for c in each}.values()),
        removed=len((pods.keys() & before.keys()) - after.keys()),
        pending=len(behind(record, at, change.live, unedited)),
    )


def _between(before: object, after: object) -> list[Cause]:
    found = differences.between(before, after, gotypes.named("Pod"))
    return [cause for cause in meaningful(found) if cause.path[0] in ("metadata", "spec")]


def _is_plain_change(cause: Cause) -> bool:
    is_declared = cause.path[0] == "spec" or cause.path[1] in ("labels", "annotations")
    return is_declared and cause.reason == Reason.CHANGED and not isinstance(cause.after, list)


def _is_as_in(pod: Object, cause: Cause) -> bool:
    return cause.reason == Reason.REORDERED or objects.same(paths.get(pod, cause.path), cause.after)


def _counted(record: PodRecord, causes: Sequence[Cause], owner: Object | None) -> tuple[Cause, ...]:
    exceptions = [each for each in record.exceptions if restarts.holds(each.when_owner, owner)]

    def counts(cause: Cause) -> bool:
        path = cause.path
        unordered = (each for each in record.unordered if len(each) == len(path))
        if cause.reason == Reason.REORDERED and any(paths.covers(u, path) for u in unordered):
            return False
        return _meets(record.fields or [()], path) and not any(
            any(paths.covers(ignored, path) for ignored in exception.ignore)
            and (cause.reason == Reason.REORDERED or not _meets(exception.but_for, path))
            for exception in exceptions
        )

    return tuple(filter(counts, causes))


def _meets(fields: Sequence[Path], path: Path) -> bool:
    """Whether a change at `path` lies within one of the fields, or takes one with it."""
    return any(paths.covers(field[: len(path)], path) for field in fields)
