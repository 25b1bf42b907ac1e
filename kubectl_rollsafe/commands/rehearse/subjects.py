"""The workloads and bare pods that a rehearsal has to answer for."""

from dataclasses import dataclass

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver


@dataclass(frozen=True)
class Subjects:
    asked: frozenset[Key]
    # Deployed by hand or by a tool, as an operator's own Deployment is, and left alone.
    left_out: tuple[Key, ...]


def choose(recording: Recording, scope: Scope, profiles: ProfileResolver) -> Subjects:
    live = recording.start
    found = {
        key
        for key in recording.workloads
        if scope.namespace in (None, key.namespace)
        and podowners.is_selected(live, live.index[key], scope.selector)
    }
    deployed = {
        key
        for key in found - recording.writes.keys()
        if authorship.is_deployed(live.index[key]) and not profiles.pick(live.index[key])
    }
    # With nothing else to ask about, leaving them out would make silence look like safety.
    left_out = deployed if recording.runs and deployed != found else set()
    return Subjects(frozenset(found - left_out), tuple(sorted(left_out)))
