"""`python -m tests.differential --cases 2000 --seed 1 --minors 31,34`."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from tabulate import tabulate

from tests.differential import cases, runner
from tests.differential.judge import Result
from tests.support.plane import Plane

_BATCH = 250


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.differential")
    parser.add_argument("--cases", type=int, default=2000, help="in all, shared among the minors")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minors", type=_numbers, default=[31, 34], help="such as 31,34")
    parser.add_argument("--only", type=_numbers, help="replay just these case numbers")
    parser.add_argument("--keep", type=Path, help="a folder for the objects of each mismatch")
    options = parser.parse_args()
    numbers = options.only or range(options.cases)
    if not numbers:
        parser.error("--cases must be at least 1")

    by_minor: dict[str, list[Result]] = {}
    for position, minor in enumerate(options.minors):
        share = [n for n in numbers if n % len(options.minors) == position]
        for start in range(0, len(share), _BATCH):
            batch = [cases.generate(options.seed, n) for n in share[start : start + _BATCH]]
            # A new control plane starts sooner than an old one deletes a namespace.
            with Plane(minor=minor) as plane:
                results = runner.run(plane, batch, options.keep)
            by_minor.setdefault(f"1.{minor}", []).extend(results)
            print(f"1.{minor}: {start + len(batch)} of {len(share)}", file=sys.stderr)
            for result in results:
                if not result.is_flawless:
                    print(f"1.{minor}: {runner.describe(result)}", flush=True)
    return _summarise(by_minor)


def _numbers(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def _summarise(by_minor: dict[str, list[Result]]) -> int:
    results = [result for share in by_minor.values() for result in share]
    groups = by_minor | _split(results, lambda r: r.case.kind)
    groups |= _split(results, lambda r: r.case.writer.mode) | {"all": results}
    rows = [
        (
            name,
            len(group),
            sum(result.exact for result in group),
            sum(result.predicted.outcome == "unknown" for result in group),
            sum(result.falsely_safe for result in group),
            sum(result.sparse == result.observed for result in group),
        )
        for name, group in groups.items()
    ]
    headers = ("", "cases", "exact", "unknown", 'false "safe"', "exact from the workload alone")
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    outcomes = Counter(result.observed.outcome for result in results)
    print("Observed:", ", ".join(f"{count} {name}" for name, count in outcomes.most_common()))
    rolled = [result for result in results if result.rolls]
    exact = sum(result.lowest_said == result.lowest_seen for result in rolled)
    high = sum(result.too_high for result in rolled)
    print(f"The fewest ready pods: exact in {exact} of {len(rolled)} rolls, too high in {high}.")
    misses = runner.misses(results)
    print(f"Missed: {'; '.join(misses)}" if misses else "All targets are met.")
    return 1 if misses else 0


def _split(results: Sequence[Result], key: Callable[[Result], str]) -> dict[str, list[Result]]:
    return {name: [r for r in results if key(r) == name] for name in sorted(set(map(key, results)))}


if __name__ == "__main__":
    sys.exit(main())
