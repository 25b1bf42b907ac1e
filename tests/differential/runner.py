"""Runs cases in batches, and holds the totals to the targets."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube import objects
from tests.differential import judge
from tests.differential.cases import Case
from tests.differential.cluster import Sandbox
from tests.differential.judge import Result

_LEAST_EXACT = 0.995
_LEAST_PACED = 0.99
_MOST_UNKNOWN = 0.01


def run(plane: Any, cases: Sequence[Case], keep: Path | None = None) -> list[Result]:
    """One batch, in a namespace of its own. `keep` is a folder for the evidence of mismatches."""
    stage = Sandbox(plane)
    before = stage.set_up(cases)
    items = stage.preview(cases, stage.snapshot())
    sparse_items = stage.preview(cases, stage.export(cases))
    accepted, lowest = stage.write_slowly(cases)
    after = stage.settle()
    results = []
    for case in cases:
        seen = judge.observed(case, before, after, case.name in accepted)
        said, guessed = (judge.predicted(found[case.name]) for found in (items, sparse_items))
        results.append(
            Result(
                case,
                said,
                seen,
                guessed,
                objects.dig(items[case.name], "availability", "lowest"),
                lowest[case.name],
            )
        )
        if keep and not results[-1].is_flawless:
            evidence: dict[str, object] = {"case": asdict(case), "preview": items[case.name]}
            evidence |= {"before": judge.family(case, before), "after": judge.family(case, after)}
            keep.mkdir(parents=True, exist_ok=True)
            (keep / f"{case.name}.json").write_text(json.dumps(evidence, indent=1))
    return results


def describe(result: Result) -> str:
    case = result.case
    said, guessed, seen = (
        f"{v.outcome} of {v.replaced}{', disturbed' if v.disturbed else ''}"
        for v in (result.predicted, result.sparse, result.observed)
    )
    about = f"{case.name} ({case.kind}, {case.writer.mode})"
    if result.rolls and result.lowest_said != result.lowest_seen:
        about += f", fewest ready {result.lowest_seen} and previewed {result.lowest_said}"
    return f"{about}: observed {seen}; previewed {said}; from the workload alone {guessed}"


def misses(results: Sequence[Result]) -> list[str]:
    """The targets that the results do not meet."""
    total = len(results)
    unknown = sum(result.predicted.outcome == "unknown" for result in results)
    rolled = [result for result in results if result.rolls]
    paced = sum(result.lowest_said == result.lowest_seen for result in rolled)
    met = {
        "the fewest ready pods never too high": not any(r.too_high for r in rolled),
        f"the fewest ready pods {_LEAST_PACED:.0%} exact": paced >= _LEAST_PACED * len(rolled),
        'no false "safe"': not any(result.falsely_safe for result in results),
        f"at least {_LEAST_EXACT:.1%} exact": sum(r.exact for r in results) >= _LEAST_EXACT * total,
        f"at most {_MOST_UNKNOWN:.0%} unknown": unknown <= _MOST_UNKNOWN * total,
    }
    return [target for target, is_met in met.items() if not is_met]
