"""When an operator has done all that it is going to do, and when the controllers have."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping

from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.record import recorder
from kubectl_rollsafe.sandbox.record.recorder import Recorder
from kubectl_rollsafe.sandbox.results import Ending, Watch

# The workloads whose real controllers run.
CONTROLLED = frozenset(k for k, row in kinds.WORKLOADS.items() if row.counts and not row.is_task)
# The rest are judgments. How long an operator may take to connect, or to get its lease:
STARTUP_SECONDS = 60
# Quiet that is enough once all that was awaited is back, when only a loop is left to find:
_LOOP_SECONDS = 3
# Quiet that is enough for the controllers, and the same while a workload still waits for one:
_QUIET_SECONDS = 1
_STUCK_SECONDS = 10


def ending(record: Recorder, watch: Watch, removed: Mapping[Key, Object]) -> Ending | None:
    """How the run ends if it ends now, or None if it goes on."""
    activity = record.activity
    now = activity.known_until
    quiet, is_late = now - activity.progressed, now - activity.started >= watch.timeout
    startup = max(STARTUP_SECONDS, watch.settle)
    if activity.awaits_contact:
        return Ending.NEVER_CONNECTED if is_late or quiet >= startup else None
    if activity.awaits_lease:
        return Ending.NEVER_LED if is_late or quiet >= startup else None
    if quiet >= _LOOP_SECONDS and _are_back(watch.awaited, removed, record):
        return Ending.QUIET
    # Dialling alone must not carry a run into its timeout, after which it would prove nothing.
    is_early = now - activity.started < watch.timeout / 2
    needed = watch.dialling if is_early and unreached(record, watch) else watch.settle
    if quiet >= needed and (is_late or now - activity.started >= watch.at_least):
        return Ending.QUIET
    return Ending.TIMED_OUT if is_late else None


def unreached(record: Recorder, watch: Watch) -> frozenset[Key]:
    """The resources that an operator has yet to write, if it is still dialling pods.

    Each dial may hold its one worker for long.
    """
    called = record.activity.called
    is_dialling = called is not None and record.activity.known_until - called < watch.settle
    return (watch.resources | watch.awaited) - record.written if is_dialling else frozenset()


def _are_back(awaited: Collection[Key], removed: Mapping[Key, Object], record: Recorder) -> bool:
    """Whether all `awaited` exist again. A pod with a generated name needs a replacement."""
    roles: Counter[Hashable] = Counter()
    for key in awaited:
        if record.mirror.get(key) is None:
            if key not in removed or key.group_kind != podspecs.POD:
                return False
            roles[recorder.pod_role(removed[key])] += 1
    return bool(awaited) and roles <= record.new_pods


def until_controllers_rest(
    record: Recorder,
    tick: Callable[[], None],
    stuck: Collection[tuple[str, int]] | None,
    seconds: float,
) -> bool:
    """Waits for the controllers. False if they are still busy after `seconds`.

    The `stuck` workloads, from `unobserved`, are not waited for. None means all of them.
    """
    deadline = time.monotonic() + seconds
    while True:
        tick()
        quiet = record.activity.known_until - record.activity.changed
        if quiet >= _QUIET_SECONDS and not record.log.has_open_writes:
            if stuck is None or quiet >= _STUCK_SECONDS:
                return True
            if unobserved(record.mirror.existing()).issubset(stuck):
                return True
        if time.monotonic() > deadline:
            return False


def unobserved(contents: Iterable[Object]) -> set[tuple[str, int]]:
    """The uid and generation of each workload that its controller has yet to report on."""
    return {
        (objects.uid(obj), obj["metadata"].get("generation", 0))
        for obj in contents
        if objects.group_kind(obj) in CONTROLLED and not is_observed(obj)
    }


def is_observed(workload: Object) -> bool:
    observed = objects.dig(workload, "status", "observedGeneration") or 0
    return bool(observed >= (workload["metadata"].get("generation") or 1))
