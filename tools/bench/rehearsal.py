"""What a rehearsal adds to the operator's own time. Alone: `python -m tools.bench.rehearsal`."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.plane import Plane
from tests.support.widgets import DEPLOYMENT, Answer, Widgets

TARGET_SECONDS = 15
# A Widget, its ConfigMap, Deployment and ReplicaSet, and two pods.
_OBJECTS_PER_WIDGET = 6


@dataclass(frozen=True)
class Measurement:
    objects: int
    # The whole command, from reading the cluster to the report, with the default --settle.
    seconds: float
    # From the operator's start on the source cluster to the end of its first pass.
    operator_seconds: float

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
        answer = Answer(plane.rollsafe("rehearse", *arguments))
        seconds = time.monotonic() - started
        if answer.report["coverage"]["reached"] != count:
            raise SystemExit(f"the rehearsal did not reach every workload: {answer.stderr}")
        # The installed version makes the same requests, and starts no rollout to compete with it.
        started = time.monotonic()
        with widgets.running("v1") as after:
            after(1)
            operator_seconds = time.monotonic() - started
    return Measurement(count * _OBJECTS_PER_WIDGET, seconds, operator_seconds)


if __name__ == "__main__":
    for name in ("v1", "reorder"):
        found = measure(version=name)
        print(
            f"{name}: {found.objects} objects, {found.seconds:.1f} s, of which the operator "
            f"{found.operator_seconds:.1f} s; overhead {found.overhead:.1f} s "
            f"(target {TARGET_SECONDS} s)"
        )
