"""What a profile says about an operator that decides for itself when pods restart."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path

# Paths in an object, each with the value that it must have. `*` takes any.
Condition = tuple[tuple[Path, Any], ...]


def holds(condition: Condition, obj: Object | None) -> bool:
    """Whether the object meets the condition."""
    found = ((paths.get(obj, path), wanted) for path, wanted in condition)
    return all(value is not None if w == "*" else objects.same(value, w) for value, w in found)


class Content(StrEnum):
    """What a record holds. The last two are JSON."""

    VALUE = "value"
    POD_SPEC = "pod-spec"
    POD = "pod"


@dataclass(frozen=True)
class RecordException:
    """Fields that do not count, but for some within them, while the owner meets a condition."""

    ignore: tuple[Path, ...]
    but_for: tuple[Path, ...] = ()
    when_owner: Condition = ()


@dataclass(frozen=True)
class PodRecord:
    """A note on each pod. The operator replaces a pod whose note differs from a fresh one."""

    path: Path
    holds: Content = Content.VALUE
    # Paths as they read in a pod. With no `fields`, all count.
    fields: tuple[Path, ...] = ()
    unordered: tuple[Path, ...] = ()
    exceptions: tuple[RecordException, ...] = ()
    # Further values on the pod, which count where both pods have them.
    also: tuple[Path, ...] = ()
    # What the operator does about a pod with no usable record, if it does not replace it.
    without_record: str | None = None


@dataclass(frozen=True)
class RestartState:
    """A field that the operator sets to one of `values` before it replaces any pod."""

    path: Path
    values: tuple[str, ...]

    def read(self, obj: Object | None) -> str | None:
        state = paths.get(obj, self.path)
        return str(state) if state in self.values else None


@dataclass(frozen=True)
class RestartRule:
    """What decides a restart. A changed template counts too, but for a pod with a `record`."""

    record: PodRecord | None = None
    owner_state: RestartState | None = None
    pod_state: RestartState | None = None


@dataclass(frozen=True)
class EveryRelease:
    """Each release of the operator restarts all of a resource's pods."""

    because: str
    avoid: str
    unless: Condition = ()
