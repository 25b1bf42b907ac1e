"""Prints each figure beside its target. Exits 1 if one is missed."""

import argparse
import os
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from tests.bench import cases, growth, rehearsal
from tests.bench.fleet import REPLICAS, Fleet, Original, originals
from tests.bench.timing import Command, Cost, Timer
from tests.support import tools
from tests.support.plane import Plane

# A short command varies more from run to run, and is cheap to repeat.
_MORE_WHEN_SHORT = 5


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    against: str
    figure: float
    # None for a figure that is only reported.
    target: float | None
    unit: str = "x"

    @property
    def is_met(self) -> bool:
        return self.target is None or self.figure <= self.target

    def cells(self) -> list[str]:
        figures = (
            f"{self.figure:.4g} {self.unit}",
            f"{self.target:g} {self.unit}" if self.target else "",
        )
        return [self.work, self.measured, self.against, *figures, "" if self.is_met else "MISSED"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="Deployments; a multiple of 10")
    parser.add_argument("--runs", type=int, default=3, help="of each command, for its median")
    parser.add_argument("--only", choices=_PARTS, action="append", help="one part of the rows")
    flags = parser.parse_args()
    if flags.size < 20 or flags.size % 10 or flags.runs < 1:
        parser.error("--size is a multiple of 10 from 20, and --runs is at least 1")
    rows = []
    for part in flags.only or _PARTS:
        for row in _PARTS[part](flags.size, flags.runs):
            print("  ".join(row.cells()), file=sys.stderr)
            rows.append(row)
    headers = ("WORK", "MEASURED", "AGAINST", "FIGURE", "AT MOST", "")
    print(tabulate([row.cells() for row in rows], headers, "plain", disable_numparse=True))
    return 0 if all(row.is_met for row in rows) else 1


def _on_cluster(size: int, runs: int) -> Iterator[Row]:
    client_side, server_side = originals()
    with _bench(client_side) as (fleet, timer):
        fleet.grow(size // 10)
        yield from _one_object(fleet, timer, runs * _MORE_WHEN_SHORT)
        commands = cases.preview(fleet, fleet.size), cases.inspect(fleet.size)
        *tenth, of_config = timer.medians(
            runs, *commands, cases.preview_of_config(fleet, fleet.size)
        )
        fleet.grow(size)
        yield from _client_side(fleet, timer, size, runs, tenth)
        (whole,) = timer.medians(runs, cases.preview_of_config(fleet, size))
        yield _time(f"preview, {size} changed ConfigMaps", whole, "a tenth of them", of_config, 12)
        part, whole = (timer.run(cases.backfill(fleet, each)) for each in (size // 10, size))
        yield _growth(f"backfill --apply, {size} ConfigMaps", whole, part)
    with _bench(server_side) as (fleet, timer):
        fleet.grow(size)
        yield _server_side(fleet, timer, size, runs)


def _on_files(size: int, runs: int) -> Iterator[Row]:
    """Once each, and at their own sizes: processor time varies little."""
    path = [str(tools.path("kubectl").parent), sysconfig.get_path("scripts"), os.environ["PATH"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timer = Timer({**os.environ, "PATH": os.pathsep.join(path)}, folder)
        # The first run compiles the plugin.
        _, cost = map(timer.run, [growth.beside_helm_records(folder)] * 2)
        work, used = "preview, 1 object beside 500 Helm records", cost.megabytes
        yield Row(work, f"{used:.0f} MB", "", used, 250, "MB")
        seconds = timer.run(growth.snapshot_of_secrets(folder)).cpu_seconds
        yield Row("snapshot, 5000 Secrets", f"{seconds:.1f} s of CPU", "", seconds, 30, "s")
        rate = growth.guesses_a_second()
        yield Row("guesses at a withheld value", f"{rate:.0f} a second", "", rate, 100, "/s")
        for work, prepared in growth.WORK.items():
            part, whole = (timer.run(prepared(folder, scale)) for scale in (1, 10))
            yield _growth(work, whole, part)


@contextmanager
def _bench(original: Original) -> Iterator[tuple[Fleet, Timer]]:
    with Plane(controllers=False) as plane, tempfile.TemporaryDirectory() as folder:
        fleet, timer = Fleet(plane, Path(folder), original), Timer(plane.env, Path(folder))
        fleet.grow(1)
        # This fills kubectl's discovery cache, and compiles the plugin.
        timer.medians(1, *_of_one_object(fleet), cases.inspect(1))
        yield fleet, timer


def _of_one_object(fleet: Fleet) -> tuple[Command, ...]:
    from_files = cases.preview(fleet, 1, "--live", fleet.dump_of_first())
    return cases.preview(fleet, 1), from_files, cases.diff(fleet, 1)


def _one_object(fleet: Fleet, timer: Timer, runs: int) -> Iterator[Row]:
    online, offline, kubectl = timer.medians(runs, *_of_one_object(fleet))
    yield _time("preview, 1 object", online, "kubectl diff", kubectl, 6)
    yield _time("preview, 1 object, from files", offline, "kubectl diff", kubectl, 6)


def _client_side(
    fleet: Fleet, timer: Timer, size: int, runs: int, tenth: Sequence[Cost]
) -> Iterator[Row]:
    preview = f"preview, {size} Deployments, client-apply"
    previewed, kubectl = timer.medians(runs, cases.preview(fleet, size), cases.diff(fleet, size))
    yield _time(preview, previewed, "kubectl diff", kubectl, 0.04)

    inspect = f"inspect -A, {size * REPLICAS} pods"
    inspected, kubectl = timer.medians(runs, cases.inspect(size), cases.get_pods(size))
    yield _time(inspect, inspected, "kubectl get pods", kubectl, 0.18)
    yield _memory(inspect, inspected, "kubectl get pods", kubectl, 0.13)

    for work, whole, part in zip((preview, inspect), (previewed, inspected), tenth, strict=True):
        yield _time(work, whole, "a tenth of them", part, 12)
        yield _memory(work, whole, "a tenth of them", part, 10)


def _server_side(fleet: Fleet, timer: Timer, size: int, runs: int) -> Row:
    commands = cases.preview(fleet, size), cases.diff(fleet, size, "--server-side")
    previewed, kubectl = timer.medians(runs, *commands)
    work = f"preview, {size} Deployments, server-apply"
    return _time(work, previewed, "kubectl diff --server-side", kubectl, 0.15)


def _verdict(size: int, runs: int) -> Iterator[Row]:
    seconds = rehearsal.measure(size // 5, 10).seconds
    work = f"rehearse, {size // 5} resources of which a tenth roll"
    yield Row(work, f"{seconds:.0f} s", "", seconds, 300, "s")


def _large_rehearsal(size: int, runs: int) -> Iterator[Row]:
    count = -(-size * 10 // rehearsal.OBJECTS_PER_WIDGET)
    found = rehearsal.measure(count, 20, "--settle", "5s", "--timeout", "10m")
    work, ready = f"rehearse, {found.objects} objects", found.ready_seconds
    yield Row(f"{work}, until the operator starts", f"{ready:.1f} s", "", ready, 60, "s")
    yield Row(f"{work}, memory", f"{found.megabytes:.0f} MB", "", found.megabytes, 2000, "MB")


_PARTS = {
    "cluster": _on_cluster,
    "files": _on_files,
    "verdict": _verdict,
    "large-rehearsal": _large_rehearsal,
}


def _growth(work: str, whole: Cost, tenth: Cost) -> Row:
    own, other = whole.cpu_seconds, tenth.cpu_seconds
    return Row(work, f"{own:.2f} s of CPU", f"a tenth of it, {other:.2f} s", own / other, 12)


def _time(work: str, own: Cost, name: str, other: Cost, target: float) -> Row:
    against = f"{name}, {other.seconds:.2f} s"
    return Row(
        work,
        f"{own.seconds:.2f} s ({own.cpu_seconds:.2f} of CPU)",
        against,
        own.seconds / other.seconds,
        target,
    )


def _memory(work: str, own: Cost, name: str, other: Cost, target: float) -> Row:
    against = f"{name}, {other.megabytes:.0f} MB"
    return Row(work, f"{own.megabytes:.0f} MB", against, own.megabytes / other.megabytes, target)


if __name__ == "__main__":
    sys.exit(main())
