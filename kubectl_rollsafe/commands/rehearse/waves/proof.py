"""Tries the holds as a plan would: set under the installed release, and lifted under the new."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse import gaps, refusals
from kubectl_rollsafe.commands.rehearse.calls import Calls
from kubectl_rollsafe.commands.rehearse.control import installed
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import plan
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps, items_of
from kubectl_rollsafe.commands.rehearse.waves.holds import Hold
from kubectl_rollsafe.errors import Gap, SandboxError, UndecidedError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.timeline import HoldFailed
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.worker import Worker

# A judgment: the installed operator only has to be up when the holds are set.
_START_SETTLE = 3
_UNTRIED = "whether the holds work, from the installed release on"
Failures = Iterator[tuple[Key, str]]


@dataclass(frozen=True)
class Proof:
    """`found` is the rehearsal with no hold. `opened` gives a sandbox with a snapshot in it."""

    holds: Sequence[Hold]
    found: Items
    live: Live
    source: Snapshot
    options: RehearsalOptions
    opened: Callable[[Snapshot], AbstractContextManager[tuple[Worker, Recording]]]
    progress: Callable[[str], None]

    def result(self) -> tuple[dict[Key, HoldFailed], list[Gap]]:
        """How each hold fails, if any does, or else why they could not be tried."""
        if not self.holds:
            return {}, []
        held: dict[Key, Object] = {}
        try:
            failed = dict(self._under_installed(held)) or dict(self._under_new(held))
        except SandboxError as error:
            return {}, [Gap(_UNTRIED, str(error).partition("; ")[0], gaps.READ_THE_LOG)]
        except UndecidedError as error:
            return {}, [error.gap()._replace(what=_UNTRIED)]
        return {key: HoldFailed(how) for key, how in failed.items()}, []

    def _under_installed(self, held: dict[Key, Object]) -> Failures:
        """Fills `held` with the resources as the installed release leaves them."""
        options, cluster = self.options, {objects.key(obj): obj for obj in self.source.objects}
        assert options.release and options.images
        release = installed.prepare(options.release, cluster, options.images)
        count = wording.counted(len(self.holds), "resource")
        self.progress(f"holding {count} under the installed release")
        with self.opened(self.source) as (sandbox, recording):
            steps = self._steps(sandbox, recording, release)
            steps.upgrade({}, settle=min(options.settle, _START_SETTLE))
            drifted = _moved(steps)
            saved = steps.edit({part.key: part.patch for part in _parts(self.holds)})
            moved, end = _moved(steps) - drifted, steps.recording.end.index
        for hold in _parts(self.holds):
            if status := saved[hold.key].refusal:
                refused = refusals.of_status(steps.recording, hold.key, status)
                yield hold.key, f"the API server refuses it: {refused.message if refused else ''}"
            elif not hold.is_set(saved[hold.key].after):
                yield hold.key, "its CRD, or a webhook, drops it"
            elif not hold.is_set(end.get(hold.key)):
                yield hold.key, "the installed operator takes it back"
            elif own := moved & hold.workloads:
                yield hold.key, f"the installed operator answers it by {_disturbing(own)}"
            else:
                held[hold.key] = end[hold.key]

    def _under_new(self, held: Mapping[Key, Object]) -> Failures:
        source = replace(
            self.source, objects=[held.get(objects.key(obj), obj) for obj in self.source.objects]
        )
        self.progress("running the new release with those holds")
        with self.opened(source) as (sandbox, recording):
            steps = self._steps(sandbox, recording, self._release_for(source))
            steps.upgrade({})
            if failed := list(self._broken(steps, self.holds)):
                yield from failed
                return
            left = list(self.holds)
            for hold in {h.key.group_kind: h for h in self.holds[::-1] if h.rolling}.values():
                self.progress(f"releasing {hold.key}, to see that only its pods roll")
                left.remove(hold)
                steps.edit({part.key: part.release for part in hold.parts})
                for key, _ in self._broken(steps, left):
                    yield key, f"the operator goes on with it as soon as {hold.key} is released"
                if not (_moved(steps) & hold.rolling or self._is_stalled(steps, hold)):
                    yield hold.key, "the operator does not come back to it once it is released"

    def _broken(self, steps: Steps, holds: Sequence[Hold]) -> Failures:
        moved, end = _moved(steps), steps.recording.end.index
        for hold in _parts(holds):
            if not hold.is_set(end.get(hold.key)):
                yield (
                    hold.key,
                    "the upgrade takes it off, by its manifests, its CRD or its operator",
                )
            elif own := moved & hold.workloads:
                yield hold.key, f"the new operator goes on {_disturbing(own)}"
            elif self._is_stalled(steps, hold):
                yield (
                    hold.key,
                    "the new operator still calls its pods, and may go on if they answer",
                )

    def _is_stalled(self, steps: Steps, hold: Hold) -> bool:
        """Whether the operator calls pods that may restart, and that no rehearsal saw move.

        An operator that stops at a call moves no pod here, whether or not it is held.
        """
        peers = [each for each in self.holds if each.key.group_kind == hold.key.group_kind]
        # Where nothing is known to restart, a resource of the same kind can show that it holds.
        if any(each.rolling & self.found.disturbed for each in ([hold] if hold.rolling else peers)):
            return False
        calls, start = Calls(steps.recording), self.found.recording.start.index
        return any(
            calls.unanswered(key, self.found.profiles.behaviour(start[key]))
            for key in hold.rolling or hold.workloads
        )

    def _release_for(self, source: Snapshot) -> Release:
        """A release that has a held resource among its manifests may write over the hold."""
        release = self.options.release
        assert release
        if {item.key for item in release.items}.isdisjoint(hold.key for hold in self.holds):
            return release
        live = LocalLive.of(source)
        live.namespace = self.live.namespace
        return plan.again(release, live, source)

    def _steps(self, sandbox: Worker, recording: Recording, release: Release) -> Steps:
        options = replace(self.options, release=release)
        return Steps(sandbox, recording, release, options, lambda _: None)


def _parts(holds: Sequence[Hold]) -> list[Hold]:
    return [part for hold in holds for part in hold.parts]


def _moved(steps: Steps) -> frozenset[Key]:
    """The workloads that were disturbed so far. Raises if the operator was not done."""
    for trouble in filter(None, map(gaps.of_ending, steps.recording.runs)):
        raise UndecidedError(trouble.reason, trouble.next)
    return items_of(steps.recording, steps.options).disturbed


def _disturbing(workloads: frozenset[Key]) -> str:
    return f"stopping or replacing the pods of {wording.listed(sorted(workloads), 3)}"
