"""A case is the history of one workload, and the write that is to be previewed."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from tests.differential import edits, workloads


class Writer(NamedTuple):
    mode: str
    manager: str = "operator"
    force: bool = False


_WRITERS = {
    Writer("client-apply"): 6,
    Writer("server-apply", "operator", force=True): 3,
    Writer("server-apply", "operator"): 2,
    Writer("server-apply", "kubectl"): 2,
    Writer("replace"): 4,
    Writer("merge"): 3,
    Writer("recreate"): 1,
}


@dataclass(frozen=True)
class Case:
    first: Object
    # Who wrote `first` and `second`.
    founder: Writer
    # Third parties' patches, before and after `second`.
    early: tuple[Object, ...]
    second: Object | None
    late: tuple[Object, ...]
    desired: Object
    writer: Writer

    @property
    def name(self) -> str:
        return objects.name(self.first)

    @property
    def kind(self) -> str:
        return str(self.first["kind"])


def generate(seed: int, number: int) -> Case:
    """Each case has a generator of its own, so that it can be replayed alone."""
    rng = Random(f"{seed}/{number}")
    (kind,) = rng.choices(workloads.KINDS, (3, 3, 2, 1))
    first = workloads.generate(rng, kind, f"case-{number}")
    writer, founder = rng.choices(list(_WRITERS), list(_WRITERS.values()), k=2)
    if rng.random() < 0.7:
        founder = writer
    elif writer.manager == "kubectl":
        founder = Writer("client-apply")
    if founder.mode == "recreate":
        founder = Writer("replace")

    early = tuple(edits.interference(rng, first) for _ in range(rng.choice((0, 0, 0, 1))))
    second = edits.next_release(rng, first, mistakes=False) if rng.random() < 0.3 else None
    if second and kind != "Pod" and rng.random() < 0.5:
        # The second release is held up, so the write meets a rollout that is already pending.
        early += (edits.hold(rng, first),)
    late = tuple(edits.interference(rng, first) for _ in range(rng.choice((0, 0, 0, 1, 1, 2))))
    rolls_back = second is not None and rng.random() < 0.25
    desired = first if rolls_back else edits.next_release(rng, second or first)
    return Case(first, founder, early, second, late, desired, writer)
