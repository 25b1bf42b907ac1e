"""The operator's calls that nothing answered, each charged to the resource that it was about.

A reconcile that stops at a call to one pod stops for all the workloads of that pod's resource.
"""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import owners, podspecs, services
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour
from kubectl_rollsafe.sandbox.results import Call, Run


class Calls:
    """Those of one recording. Each method takes a resource, or any object under it."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def unanswered(self, key: Key, behaviour: Behaviour = PLAIN) -> list[Call]:
        """The calls during the upgrade itself that may decide something."""
        harmless = set(behaviour.harmless_calls)
        calls = self._of_upgrade.get(self._recording.resource_of(key), ())
        return [call for call in calls if harmless.isdisjoint((call.port, call.via))]

    def ever(self, key: Key) -> Sequence[Call]:
        """The calls about an object's resource in any run, the probes included."""
        return self._of_every_run.get(self._recording.resource_of(key), ())

    def described(self, calls: Iterable[Call]) -> str:
        """The calls in words, such as `port 5432, exec of psql`, with no Secret value."""
        return self._recording.secret_filter.text(wording.listed(sorted(set(map(_way, calls))), 4))

    @cached_property
    def _of_upgrade(self) -> Mapping[Key, list[Call]]:
        return self._by_resource(self._recording.evidence)

    @cached_property
    def _of_every_run(self) -> Mapping[Key, list[Call]]:
        return self._by_resource(self._recording.every_run)

    def _by_resource(self, runs: Sequence[Run]) -> Mapping[Key, list[Call]]:
        calls = {call for run in runs for call in run.calls}
        behind = {target: self._behind(target) for target in {call.key for call in calls}}
        found: dict[Key, list[Call]] = {}
        for call in calls:
            for resource in behind[call.key]:
                found.setdefault(resource, []).append(call)
        return found

    def _behind(self, called: Key) -> set[Key]:
        """The resources that a Pod or a Service belongs to."""
        recording = self._recording
        states = (recording.start, recording.end, *recording.probe_states)
        if (state := next((each for each in states if called in each.index), None)) is None:
            return set()
        target, workloads = state.index[called], recording.workloads
        top = owners.keys(state, target)[-1]
        if called.group_kind == podspecs.POD:
            return {top}
        near = [key for key in workloads if key.namespace == called.namespace]
        selected = [key for key in near if services.selects(target, workloads[key])]
        # Its operator may fill in the endpoints, or label the pods, only later.
        return (
            set(map(recording.resource_of, selected or near))
            if selected or top == called
            else {top}
        )


def beyond(calls: Iterable[Call], others: Iterable[Call]) -> list[Call]:
    """The calls that have no like among the others, whichever pod each went to."""
    known = set(map(_likeness, others))
    return [call for call in calls if _likeness(call) not in known]


def _likeness(call: Call) -> tuple[object, ...]:
    return call.via, call.port, call.command, call.input_digest


def _way(call: Call) -> str:
    if call.via == "tcp":
        return f"port {call.port}"
    if call.via == "dns":
        return "a DNS lookup"
    program = posixpath.basename(call.command[0].partition(" ")[0]) if call.command else ""
    return f"{call.via} of {program}" if program else call.via
