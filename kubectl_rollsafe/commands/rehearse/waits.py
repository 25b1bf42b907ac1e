"""Why an operator that has left a workload alone may only be waiting to restart it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from kubectl_rollsafe.commands.rehearse import gaps, readiness
from kubectl_rollsafe.commands.rehearse.calls import Calls
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.rules.config import watching
from kubectl_rollsafe.impact.rules.rule import APPROVE
from kubectl_rollsafe.kube import owners
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Behaviour, ConfigEffect, ConfigRule

_CHECK_IT = f"If the operator restarts no pod for that, {APPROVE}."


class Waits:
    """Each method gives the gaps of one workload."""

    def __init__(self, recording: Recording, control: Control) -> None:
        self._recording, self._control, self.calls = recording, control, Calls(recording)

    def unrendered(self, key: Key, broken: Key | None) -> Gap:
        """The gap of a workload that no probe brought back. `broken` is its broken resource."""
        reason = "the operator did not make it again when it was deleted from the copy"
        probe = self._recording.probe_of(key)
        if probe and (trouble := gaps.of_ending(probe.run)):
            return trouble
        if broken:
            return Gap("", f"{reason}, since {broken} is broken", "Mend that first.")
        if tried := self.calls.ever(key):
            return Gap(
                "",
                f"{reason}. It may reach this workload only after its database answers, and "
                f"nothing does in a rehearsal: it tried {self.calls.described(tried)}",
                f"Leave it out with -l, or {APPROVE}.",
            )
        return Gap("", reason, gaps.READ_THE_LOG)

    def by_profile(self, key: Key, behaviour: Behaviour, *, is_built_in: bool) -> Iterator[Gap]:
        """The gaps where a profile says what decides. A user's own is taken at its word."""
        yield from self._of_config(key, behaviour.config, is_strict=is_built_in)
        calls = self.calls.unanswered(key, behaviour)
        if new := self._control.new_calls(key, calls):
            said = f"the new release tries {self.calls.described(new)}"
            how = " with this command and input" if any(call.command for call in new) else ""
            reason = f"{said}, which the installed one does not{how}, and may act on the answer"
            yield Gap("", reason, _CHECK_IT)
        elif calls and is_built_in and not self._control.recording:
            yield self._control.missing(f"its calls ({self.calls.described(calls)}) may be new")
        if is_built_in and not (calls or self._control.recording):
            yield from map(self._control.missing, self._declined(key))
        yield from self._unwatched() if is_built_in else ()

    def without_profile(self, key: Key, behaviour: Behaviour) -> Iterator[Gap]:
        """The gaps where no profile says what decides, so that any sign of waiting counts."""
        yield from self._unwatched()
        if calls := self.calls.unanswered(key, behaviour):
            tried = self.calls.described(calls)
            reason = f"the operator tried {tried}, and nothing answered; it may act on the answer"
            yield Gap("", reason, _CHECK_IT)
            return
        step = f"Read its log for what it lacks, or {APPROVE}."
        yield from (Gap("", reason, step) for reason in self._declined(key))

    def settled_by_generic_profile(self, key: Key, behaviour: Behaviour) -> Gap:
        """The one gap of a workload that would be safe under that profile."""
        tried = self.calls.described(self.calls.unanswered(key, behaviour))
        return Gap(
            "",
            f"its template and config are unchanged. The operator's calls ({tried}) went "
            "unanswered, and the installed release makes the same ones",
            "If it restarts pods only for their template or their config, accept that with "
            f"`--profile {catalog.GENERIC}`.",
        )

    def fallback_note(self, key: Key, behaviour: Behaviour) -> str | None:
        """A note if the operator disturbed the workload after a call that nothing answered."""
        if not (calls := self.calls.unanswered(key, behaviour)):
            return None
        tried = self.calls.described(calls)
        note = f"Nothing answered the operator's calls ({tried}), so this may be its fallback."
        if config := self._control.new_config(self._recording, key):
            note += f" It also changes {_named(config)}, which may be the real cause."
        return note

    def _of_config(self, key: Key, rule: ConfigRule, *, is_strict: bool) -> Iterator[Gap]:
        changed = self._control.new_config(self._recording, key)
        # The judge follows what the upgrade itself wrote. An operator that stopped at an
        # unanswered call may have come to its config only in the probe.
        for used in sorted(changed.keys() & self._recording.rewritten_config(key)):
            if watching.restarts(rule, used, changed[used]):
                reason = f"the operator rewrote {used} in restoring it, and restarts pods for that"
                yield Gap("", reason, f"Expect a restart, or {APPROVE}.")
        unexplained = {
            used: left for used in changed if (left := _unexplained(rule, changed[used]))
        }
        if unexplained and is_strict:
            reason = f"the new release changes {_named(unexplained)}, and may restart pods for that"
            yield Gap("", reason, _CHECK_IT)

    def _declined(self, key: Key) -> Iterator[str]:
        start = self._recording.start
        for owner in owners.keys(start, start.index[key])[1:]:
            if sign := self._declines.get(owner):
                yield f"the operator left {owner} less ready ({sign}), so it may not be done"

    def _unwatched(self) -> Iterator[Gap]:
        if not all(run.calls_watched for run in self._recording.evidence):
            step = f"Rehearse again, on a machine that is less busy, or {APPROVE}."
            yield Gap("", "the operator's connections could not all be watched", step)

    @cached_property
    def _declines(self) -> Mapping[Key, str]:
        return readiness.declines(self._recording)


def _unexplained(rule: ConfigRule, files: Sequence[FileChange]) -> Sequence[FileChange]:
    if rule.effect == ConfigEffect.RELOAD:
        return [file for file in files if file not in watching.covered(rule, files)]
    return () if rule.is_stated else files


def _named(config: Mapping[Key, Sequence[FileChange]]) -> str:
    return wording.listed((f"{f.name} in {key}" for key in config for f in config[key]), 3)
