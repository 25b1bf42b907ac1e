"""What the operator asks for and the copy lacks. Its answer may have been different with that."""

from collections.abc import Iterator

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import unseensecrets
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import objects, secrets, selectors
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.copy import apis, copying
from kubectl_rollsafe.sandbox.record import activity
from kubectl_rollsafe.sandbox.results import Actor, Read

_ADD_IT = "Rehearse on a `snapshot -A --with-secrets`, with a second --live file that holds it."


class Uncopied:
    """Looks up in `live` each read of the recording that the copy of `source` does not cover."""

    def __init__(
        self, live: Live, source: Snapshot, release: Release | None, recording: Recording
    ) -> None:
        # Objects that exist and were not copied, and those that could not be looked up.
        self.missed: dict[Key, Gap] = {}
        self.unchecked: dict[Key, Gap] = {}
        self._live, self._header = live, source.header
        self._copied = {
            k for k in map(objects.key, source.objects) if copying.can_hold(k.group_kind)
        }
        if release:
            self._copied.update(map(objects.key, release.installation.stored))
            self._copied.update(release.installation.deleted)
        # The sandbox registers an APIService for each API that it serves.
        own = (r for r in recording.reads if r.kind == apis.API_SERVICE and r.found and r.name)
        self._copied.update(Key(*read.kind, "", read.name or "") for read in own)
        self._partial: set[str] = set()
        self._cut_short: set[str] = set()
        for read in sorted(set(_reads(recording, release)), key=str):
            resource = live.resource_for(read.kind)
            if not resource and read.kind in recording.copy.made_up:
                resource = recording.start.resource_for(read.kind)
            if resource and not self._is_covered(read, resource):
                self._check(read, resource)
        if self._cut_short:
            self.unchecked[Key("", "", "", "")] = Gap(
                "what the operator finds in other namespaces",
                f"it lists {wording.listed(sorted(self._cut_short), 3)} everywhere, and the copy "
                "has only some namespaces",
                "Rehearse on all of them. If it uses nothing there, pass --allow-new.",
            )

    def notes(self) -> Iterator[str]:
        if kinds := sorted(self._partial - self._cut_short):
            yield f"The operator lists kinds that no copy holds: {wording.listed(kinds)}."

    def _is_covered(self, read: Read, resource: Resource) -> bool:
        if read.name and Key(*read.kind, read.namespace or "", read.name) in self._copied:
            return True
        if read.kind == secrets.SECRET and unseensecrets.are_unreadable(self._header):
            return True  # by a gap of their own
        if read.kind == apis.API_SERVICE and self._header.served:
            return True
        spans_namespaces = resource.namespaced and not read.namespace
        if spans_namespaces and self._header.namespaces is not None:
            return False
        return copying.can_hold(read.kind) and self._header.lists(read.kind, read.namespace)

    def _check(self, read: Read, resource: Resource) -> None:
        key = Key(*read.kind, read.namespace or "", read.name or "")
        is_named = bool(read.name) and (bool(read.namespace) or not resource.namespaced)
        if resource.namespaced and not read.namespace and self._header.namespaces is not None:
            self._cut_short.add(str(resource))
        try:
            if is_named:
                found = list(filter(None, [self._live.get(resource, key.namespace, key.name)]))
            else:
                selector = selectors.parse(read.labels) if read.labels else None
                listed = self._live.list(resource, read.namespace, selector)
                found = [obj for obj in listed if read.name in (None, objects.name(obj))]
            lacked = [
                o for o in found if not (objects.key(o) in self._copied or activity.is_lock(o))
            ]
            if lacked and not copying.can_hold(read.kind):
                raise UndecidedError("the sandbox cannot hold that kind", "")
            if lacked:
                reason = "the operator reads it, and it was not in the copy"
                self.missed[key] = Gap(_named(key), reason, _ADD_IT)
        except InputError:
            return  # no object can have that name or those labels
        except UndecidedError as error:
            is_elsewhere = key.namespace not in ("", *(self._header.namespaces or [key.namespace]))
            if is_named or is_elsewhere:
                reason = f"the operator asks for it, and it could not be copied: {error}"
                step = f"{error.next_step} If it does not exist, pass --allow-new.".strip()
                self.unchecked[key] = Gap(_named(key), reason, step)
            else:
                self._partial.add(str(resource))


def _reads(recording: Recording, release: Release | None) -> Iterator[Read]:
    """What the operator read. A write to an object that the copy lacks counts as a read."""
    writes = (r for run in recording.every_run for r in run.requests if r.actor == Actor.OPERATOR)
    implied = (
        Read(r.key.group_kind, r.key.namespace or None, r.key.name)
        for r in writes
        if not (r.verb == "create" and objects.dig(r.body, "metadata", "generateName"))
    )
    given = (Read(k.group_kind, k.namespace, k.name) for k, _ in (release.given if release else ()))
    for read in (*recording.reads, *implied, *given):
        if read.kind.kind not in ("Lease", "Event"):
            yield Read(read.kind, read.namespace, read.name, read.labels)


def _named(key: Key) -> str:
    what = str(key) if key.name else f"each {key.kind}"
    return f"{what} in namespace {key.namespace}" if key.namespace else what
