"""One stored hash, set against what it should be now and what it will become."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import differences, objects, paths, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.hashes import contents


class State(StrEnum):
    """How a stored hash compares with its recomputation. An opaque one cannot be recomputed."""

    MATCH = "match"
    STALE = "stale"
    MISSING = "missing"
    OPAQUE = "opaque"


class Move(NamedTuple):
    """A changed input of a hash. It carries no value, since the input may be a Secret."""

    source: Key
    path: paths.Path
    reason: Reason


@dataclass(frozen=True)
class Reading:
    """One hash of one object: as it is stored, as it is recomputed, and as it will be."""

    # None for a hash that a profile locates and no recipe reproduces.
    recipe: str | None
    # None where nothing stored was looked for.
    location: str | None
    # Whether a difference in this hash is what replaces pods. None where that is not modelled.
    decides: bool | None
    stored: str | None = None
    computed: str | None = None
    desired: str | None = None
    state: State = State.OPAQUE
    # The Kubernetes minors that give the computed hash, if the cluster's is not known to.
    minors: tuple[int, ...] = ()
    moves: tuple[Move, ...] = ()
    notes: tuple[str, ...] = ()
    # The operator's profile counts on its being there.
    expected: bool = False

    @property
    def will_move(self) -> bool:
        return self.desired not in (None, self.stored)

    def holding(self, stored: Any) -> "Reading":
        return replace(self, stored=None if stored in (None, "") else str(stored))

    def against(self, *candidates: str) -> "Reading":
        """The reading, set against its recomputations. Any may match; the first is expected."""
        if self.stored in candidates:
            return replace(self, computed=self.stored, state=State.MATCH)
        state = State.MISSING if self.stored is None else State.STALE
        return replace(self, computed=candidates[0], state=state)

    def opaque(self, reason: str) -> "Reading":
        return replace(self, state=State.OPAQUE).noting(reason)

    def becoming(self, desired: str | None, moves: Iterable[Move] = ()) -> "Reading":
        moving = desired is not None and desired != self.stored
        return replace(self, desired=desired, moves=tuple(moves) if moving else ())

    def noting(self, note: str) -> "Reading":
        sentence = f"{note[:1].upper()}{note[1:].removesuffix('.')}."
        return self if sentence in self.notes else replace(self, notes=(*self.notes, sentence))


Step = Callable[[Reading], Reading]
_OBSTACLES = (UndecidedError, InputError, RefusedError, paths.FieldError)


def measure(reading: Reading, now: Step, then: Step | None = None) -> Reading:
    """The reading after the step `now` and the step `then`.

    An obstacle to either becomes a note, so that the other step and every other hash are still
    read.
    """
    try:
        reading = now(reading)
    except _OBSTACLES as error:
        reading = reading.opaque(f"It cannot be recomputed: {error}")
    try:
        return then(reading) if then else reading
    except _OBSTACLES as error:
        return reading.noting(f"The desired hash cannot be computed: {error}")


def location(path: paths.Path, holder: Object | None = None) -> str:
    """The place of a hash in words. `holder` is the object or owner that has it, if another."""
    if holder is None:
        return paths.render(path)
    name = holder.get("name") or objects.name(holder)
    return f"{str(holder.get('kind')).lower()}/{name} {paths.render(path)}"


def moves(source: Object, causes: Iterable[Cause]) -> list[Move]:
    return [Move(objects.key(source), cause.path, cause.reason) for cause in causes]


def moves_under(before: Object, after: Object, fields: Sequence[paths.Path]) -> list[Move]:
    """The changes to these fields, down to the key and never into a value."""
    before, after = _comparable(before), _comparable(after)
    found = (
        differences.between(paths.get(before, f), paths.get(after, f), None, f) for f in fields
    )
    return moves(before, (cause for causes in found for cause in causes))


def _comparable(obj: Object) -> Object:
    return {**obj, "data": contents.in_base64(obj)} if secrets.is_secret(obj) else obj
