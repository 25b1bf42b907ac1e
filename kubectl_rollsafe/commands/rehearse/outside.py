"""What the operator reads beyond the copy. It is fetched, for another run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import objects, owners, selectors
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.record import activity
from kubectl_rollsafe.sandbox.results import Actor, Read

# A judgment: for more namespaces than this, one list of each kind is cheaper.
_FEW = 3


class Outside:
    """Gathers, from `live`, what the operator asks for and the copy of `source` lacks."""

    def __init__(self, live: Live, source: Snapshot, release: Release | None) -> None:
        self.fetched: dict[Key, Object] = {}
        # Named objects, and lists of one namespace, that could not be had.
        self.unchecked: dict[Key, Gap] = {}
        self._live, self._header = live, source.header
        self._copied = {
            k for k in map(objects.key, source.objects) if copying.is_copied(k.group_kind)
        }
        self._has_release = release is not None
        if release:
            self._copied |= {
                *map(objects.key, release.installation.stored),
                *release.installation.deleted,
            }
        self._asked: set[Read] = set()
        self._partial: set[str] = set()

    def fetch(self, recording: Recording) -> list[Key]:
        """Looks up what the operator asked for and the copy may lack. Returns what is new."""
        found: dict[Key, Object] = {}
        for read in sorted(set(_reads(recording)) - self._asked, key=str):
            self._asked.add(read)
            resource = self._live.resource_for(read.kind)
            if resource and not self._is_covered(read, resource):
                found |= {objects.key(obj): obj for obj in self._look_up(read, resource)}
        new = {k: o for k, o in found.items() if k not in self.fetched and not activity.is_lock(o)}
        self.fetched |= new
        self.fetched |= self._namespaces_of(recording, new) if new else {}
        return sorted(new)

    def give_up(self, keys: Sequence[Key]) -> None:
        """For objects that were fetched too late for another run."""
        step = "Rehearse with -A."
        if self._header.namespaces is None:
            step = "Rehearse on a `snapshot -A --with-secrets`, which holds still while it is read."
        for key in keys:
            reason = "the operator reads it, and it was not in the copy"
            self.unchecked[key] = Gap(_named(key), reason, step)

    def notes(self) -> Iterator[str]:
        if self.fetched:
            kinds = wording.listed(sorted({key.kind for key in self.fetched}))
            yield f"The operator reads beyond the copy, so this was fetched for it: {kinds}."
        if self._partial:
            kinds = wording.listed(sorted(self._partial))
            step = "rehearse as a user who may list them in all namespaces"
            if isinstance(self._live, LocalLive):
                step = "rehearse on the cluster itself, or on a `snapshot -A` of it"
            yield (
                f"The operator lists more than the copy holds: {kinds}. "
                f"If it makes use of those, {step}."
            )

    def _is_covered(self, read: Read, resource: Resource) -> bool:
        if read.name and Key(*read.kind, read.namespace or "", read.name) in self._copied:
            return True
        spans_namespaces = resource.namespaced and not read.namespace
        if spans_namespaces and self._header.namespaces is not None:
            return False
        return copying.is_copied(read.kind) and self._header.lists(read.kind, read.namespace)

    def _look_up(self, read: Read, resource: Resource) -> Sequence[Object]:
        key = Key(*read.kind, read.namespace or "", read.name or "")
        is_named = bool(read.name) and (bool(read.namespace) or not resource.namespaced)
        try:
            if is_named:
                found = list(filter(None, [self._live.get(resource, key.namespace, key.name)]))
            else:
                found = self._list(read, resource)
            found = [obj for obj in found if objects.key(obj) not in self._copied]
            if found and not copying.can_hold(read.kind, release=self._has_release):
                raise UndecidedError("the sandbox cannot hold that kind", "")
        except InputError:
            return []  # no object can have that name or those labels
        except UndecidedError as error:
            is_elsewhere = key.namespace not in ("", *(self._header.namespaces or [key.namespace]))
            if is_named or is_elsewhere:
                reason = f"the operator asks for it, and it could not be fetched: {error}"
                step = f"{error.next_step} If it does not exist, pass --allow-new.".strip()
                self.unchecked[key] = Gap(_named(key), reason, step)
            else:
                self._partial.add(str(resource))
            return []
        return found

    def _list(self, read: Read, resource: Resource) -> list[Object]:
        live = self._live
        is_whole = not isinstance(live, LocalLive) or any(
            h.namespaces is None for h in live.headers
        )
        if resource.namespaced and not (read.namespace or is_whole):
            self._partial.add(str(resource))
        selector = selectors.parse(read.labels) if read.labels else None
        listed = live.list(resource, read.namespace, selector)
        return [obj for obj in listed if read.name in (None, objects.name(obj))]

    def _namespaces_of(self, recording: Recording, new: dict[Key, Object]) -> dict[Key, Object]:
        """The operator will reconcile its resources elsewhere too, and ask for all around them."""
        start = recording.start
        own = {
            k.group_kind
            for key in recording.workloads
            for k in owners.keys(start, start.index[key])[1:]
        }
        homes = {key.namespace for key in new if key.group_kind in own} - {""}
        taken = [capture.of(self._live, home) for home in (homes if len(homes) <= _FEW else [None])]
        around = (obj for each in taken for obj in each.objects if objects.namespace(obj) in homes)
        return {objects.key(obj): obj for obj in around}


def _reads(recording: Recording) -> Iterator[Read]:
    """A write to an object that the copy lacks depends on the cluster's as much as a read does."""
    writes = (r for run in recording.every_run for r in run.requests if r.actor == Actor.OPERATOR)
    implied = (
        Read(r.key.group_kind, r.key.namespace or None, r.key.name)
        for r in writes
        if not (r.verb == "create" and objects.dig(r.body, "metadata", "generateName"))
    )
    for read in (*recording.reads, *implied):
        if read.kind.kind not in ("Lease", "Event"):
            yield replace(read, found=True)


def _named(key: Key) -> str:
    what = str(key) if key.name else f"each {key.kind}"
    return f"{what} in namespace {key.namespace}" if key.namespace else what
