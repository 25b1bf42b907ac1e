"""The calls and the config that only the new release has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kubectl_rollsafe.commands.rehearse import calls
from kubectl_rollsafe.commands.rehearse.calls import Calls
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import configdiff
from kubectl_rollsafe.impact.configdiff import FileChange
from kubectl_rollsafe.impact.rules.config import watching
from kubectl_rollsafe.kube import podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import watchers
from kubectl_rollsafe.sandbox.results import Call, Forbidden


@dataclass(frozen=True)
class Control:
    """The recording of the installed release, or why there is none. With neither, none was due."""

    recording: Recording | None = None
    lack: Gap | None = None
    # What ran, for the report's notes.
    images: Sequence[Object] = ()

    def missing(self, needed_for: str) -> Gap:
        """The gap for something that only a control could have settled."""
        lack = self.lack or Gap("", "it was not tried")
        reason = f"{needed_for}, and the installed release was not rehearsed: {lack.reason}"
        return Gap("", reason, lack.next)

    def new_calls(self, key: Key, made: Sequence[Call]) -> list[Call]:
        """Those of the calls about an object's resource that the installed release never made."""
        return calls.beyond(made, self._calls.ever(key)) if self._calls else []

    def is_also_forbidden(self, request: Forbidden) -> bool:
        """Whether the installed release does without that right too."""
        runs = self.recording.evidence if self.recording else ()
        asked = replace(request, name="")
        return any(
            replace(f, operator=asked.operator, name="") == asked for r in runs for f in r.forbidden
        )

    def new_config(self, recording: Recording, workload: Key) -> dict[Key, list[FileChange]]:
        """The workload's files to which only the new release gives another meaning."""
        start, found = recording.start.index, {}
        for key in (k for k in sorted(podspecs.config_keys(start[workload])) if k in start):
            changed = {
                file.name: file
                for state in (recording.end, recording.after_probe(workload))
                for file in self._beyond(key, start[key], state.index.get(key, {}))
            }
            if used := watching.used_files(start[workload], key, list(changed.values())):
                found[key] = used
        return found

    def _beyond(self, key: Key, before: Object, after: Object) -> Iterator[FileChange]:
        control = self.recording
        states = (control.end, *control.probe_states) if control else ()
        for file in configdiff.between(before, after) if before is not after else ():
            text = watchers.content(after).get(file.name)
            theirs = (watchers.content(state.index.get(key)).get(file.name) for state in states)
            if not (file.is_cosmetic or text in theirs):
                yield file

    @cached_property
    def _calls(self) -> Calls | None:
        return Calls(self.recording) if self.recording else None
