"""One live object's hashes, and the findings that follow from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import paths, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.hashes import checks
from kubectl_rollsafe.operators.hashes.checks import Desired, Reading, State
from kubectl_rollsafe.operators.profiles.model import Behaviour


def read(
    live: Live,
    obj: Object,
    behaviour: Behaviour,
    desired: Mapping[Key, Desired] | None = None,
    *,
    revisions: bool = True,
) -> list[Reading]:
    """The object's hashes, stored and computed. `revisions` adds Kubernetes' own, at a request."""
    subject = checks.Subject(obj, behaviour, _Reader(live), desired or {})
    found = checks.read(subject, revisions=revisions)
    if any(each.state == State.STALE for each in found) and secrets.has_stand_in(obj):
        reason = "the snapshot withholds a Secret's value that it covers"
        return [each.opaque(reason) if each.state == State.STALE else each for each in found]
    return found


def attached(item: Item, readings: Sequence[Reading]) -> Item:
    return item.detailed(hashes=[entry(reading) for reading in readings])


def entry(reading: Reading) -> Object:
    return {
        "recipe": reading.recipe,
        "location": reading.location,
        "stored": reading.stored,
        "computed": reading.computed,
        "desired": reading.desired,
        "state": str(reading.state),
        "kubernetes": [f"1.{minor}" for minor in reading.minors],
        "decidesRestart": reading.decides,
        "movedBy": [
            {
                "object": str(move.source),
                "path": paths.render(move.path),
                "reason": str(move.reason),
            }
            for move in reading.moves
        ],
        "notes": list(reading.notes),
    }


def findings(readings: Iterable[Reading]) -> list[Finding]:
    return [finding for finding in map(_finding, readings) if finding]


def _finding(reading: Reading) -> Finding | None:
    place = reading.location and f"at {reading.location}"
    which = " ".join(filter(None, ["The", reading.recipe, "hash", place]))
    if reading.state == State.STALE:
        effect, step = {
            True: (
                "pods restart when its controller next acts",
                "Find out why it has not acted, and let that restart happen before the upgrade.",
            ),
            False: ("no restart depends on it", "Check that whatever writes it is running."),
            None: ("its operator may act on that", "Check that the operator is running."),
        }[reading.decides]
        message = f"{which} no longer fits what it covers; {effect}."
        return Code.HASH_STALE(message, step)
    if reading.state == State.MISSING and reading.expected:
        return hazards.hash_missing(reading.location or "", restarts=bool(reading.decides))
    if reading.state == State.OPAQUE:
        step = "To see whether an upgrade moves it, use `kubectl rollsafe rehearse`."
        message = " ".join([f"{which} was not checked.", *reading.notes[:1]])
        return Code.HASH_OPAQUE(message, step)
    return None


@dataclass(frozen=True)
class _Reader:
    live: Live

    @property
    def minor(self) -> int | None:
        return self.live.minor

    def find(self, kind: GroupKind, namespace: str, name: str) -> Object | None:
        resource = self.live.resource_for(kind)
        if resource:
            found = self.live.get(resource, namespace if resource.namespaced else "", name)
            if kind.kind == "ConfigMap" and secrets.has_stand_in(found):
                reason = f"the snapshot withholds a Secret's value from configmap/{name}"
                raise UndecidedError(reason, "Run against the cluster.")
            return found
        if self.live.client is None:
            raise UndecidedError(f"--live holds no {kind}", "Add them to --live.")
        return None

    def children(self, kind: GroupKind, owner: Object) -> Sequence[Object]:
        return self.live.children(self.live.builtin(kind.kind), owner)
