"""What a rehearsal adds to the operator's own time. Alone: `python -m tools.bench.rehearsal`."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import Answer
from tests.support.plane import Plane
from tests.support.widgets import DEPLOYMENT, Widgets

# A Widget, its ConfigMap, Deployment and ReplicaSet, and two pods.
_OBJECTS_PER_WIDGET = 6


@dataclass(frozen=True)
class Measurement:
    objects: int
    # The whole command, from reading the cluster to the report, with the default --settle.
    seconds: float
    # From each of the operator's starts in the rehearsal to the last thing that it did.
    operator_seconds: float
    # One pass of the operator on the source cluster, to check that figure against.
    pass_seconds: float

    @property
    def overhead(self) -> float:
        return self.seconds - self.operator_seconds


def measure(objects: int = 1000, version: str = "reorder") -> Measurement:
    """With `reorder` every workload changes, so the operator is started twice."""
    count = -(-objects // _OBJECTS_PER_WIDGET)
    with Plane() as plane, tempfile.TemporaryDirectory() as folder:
        namespace = plane.namespace()
        specs = {f"widget-{number}": DEPLOYMENT for number in range(count)}
        widgets = Widgets(plane, namespace, Path(folder), **specs)
        started = time.monotonic()
        arguments = ("-n", namespace, "-o", "json", "--", *widgets.command(version))
        # Not `plane.rollsafe`, whose check of the report against its schema would be timed too.
        done = plane.kubectl("rollsafe", "rehearse", *arguments, check=False)
        seconds = time.monotonic() - started
        answer = Answer(done)
        if answer.report["coverage"]["reached"] != count:
            raise SystemExit(f"the rehearsal did not reach every workload: {answer.stderr}")
        # The installed version makes the same requests, and starts no rollout to compete with it.
        started = time.monotonic()
        with widgets.running("v1") as after:
            after(1)
            pass_seconds = time.monotonic() - started
    working = answer.report["operator"]["seconds"]
    return Measurement(count * _OBJECTS_PER_WIDGET, seconds, working, pass_seconds)


if __name__ == "__main__":
    for name in ("v1", "reorder"):
        found = measure(version=name)
        print(
            f"{name}: {found.objects} objects, {found.seconds:.1f} s, of which the operator "
            f"{found.operator_seconds:.1f} s (one pass alone: {found.pass_seconds:.1f} s); "
            f"overhead {found.overhead:.1f} s"
        )
