"""What a check is given: a live object, a view of its surroundings, and what is desired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.operators.renders import Render


class Reader(Protocol):
    """The objects around a subject. Every read raises `UndecidedError` for what it cannot see."""

    @property
    def minor(self) -> int | None: ...

    def find(self, kind: GroupKind, namespace: str, name: str) -> Object | None: ...

    def children(self, kind: GroupKind, owner: Object) -> Sequence[Object]: ...


class Desired(NamedTuple):
    """The manifest that pairs with a live object."""

    render: Render
    # What the server keeps once the render is written. None if it refuses, or we cannot tell.
    stored: Object | None


@dataclass(frozen=True)
class Subject:
    """A live object whose hashes are to be read, with all that a check may consult."""

    live: Object
    behaviour: Behaviour
    around: Reader
    # By the key of the live object that each one pairs with.
    desired: Mapping[Key, Desired] = field(default_factory=dict)

    def upcoming(self, live: Object) -> Object | None:
        """A live object as it will be stored, or None if nothing is desired of it."""
        desired = self.desired.get(objects.key(live))
        return desired.stored if desired else None

    def neighbour(self, kind: GroupKind, name: str, namespace: str | None = None) -> Object:
        found = self.around.find(kind, namespace or objects.namespace(self.live), name)
        if found is None:
            raise UndecidedError(f"{kind.kind.lower()}/{name} was not found", "Supply it too.")
        return found

    def owner(self) -> Object:
        reference = objects.owner_reference(self.live)
        if reference is None:
            raise UndecidedError(f"{objects.key(self.live)} has no owner", "Supply its owner too.")
        return self.neighbour(objects.group_kind(reference), reference.get("name", ""))

    @property
    def owner_kind(self) -> GroupKind:
        return objects.group_kind(objects.owner_reference(self.live) or {})
