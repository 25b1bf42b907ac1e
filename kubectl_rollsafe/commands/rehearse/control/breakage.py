"""The resources that the new release refuses or leaves unready, and the installed one does not."""

from collections.abc import Collection, Iterator

from kubectl_rollsafe.commands.rehearse import logs, probe, readiness, refusals
from kubectl_rollsafe.commands.rehearse.calls import Calls
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact.timeline import Broken
from kubectl_rollsafe.kube.objects import Key


def of_each(
    recording: Recording, control: Recording, rolling: Collection[Key]
) -> dict[Key, Broken]:
    """The resources that only the new release breaks. Those in `rolling` may be unready."""
    if control is recording or not all(run.complete for run in recording.evidence):
        return {}
    calls = Calls(recording)

    def is_explained(key: Key) -> bool:
        return recording.resource_of(key) in rolling or bool(calls.unanswered(key))

    unready = readiness.declines(recording)
    unready = {k: unready[k] for k in unready.keys() - readiness.declines(control).keys()}
    unready = {key: sign for key, sign in unready.items() if not is_explained(key)}
    lacking = probe.renders(control).keys() & recording.probed - probe.renders(recording).keys()
    is_done = all(each.run.complete for each in recording.probes)
    passed_over = {recording.resource_of(key) for key in lacking if is_done and not calls.ever(key)}
    new, old = (logs.errors(each, {*unready, *passed_over}) for each in (recording, control))

    def first_error(key: Key) -> list[str]:
        own = [gist for mark, gist in new.get(key, {}).items() if mark not in old.get(key, ())]
        return logs.shown(recording, own[:1])

    found = {k: Broken(f"refuses it: {said}") for k in passed_over for said in first_error(k)}
    for key, sign in unready.items():
        message = logs.shown(recording, readiness.messages(recording.runs[0].state[key])[:1])
        said = "".join(f": {each}" for each in message or first_error(key))
        found[key] = Broken(f"leaves it unready ({sign}){said}")
    return found | dict(_unsavable(recording, control))


def _unsavable(recording: Recording, control: Recording) -> Iterator[tuple[Key, Broken]]:
    theirs = control.resave.saved if control.resave else {}
    for key, saved in recording.resave.saved.items() if recording.resave else ():
        refused = saved.refusal and refusals.of_status(recording, key, saved.refusal)
        if refused and not (key in theirs and theirs[key].refusal):
            yield key, Broken(f"refuses to save it as it is: {refused.message}")
