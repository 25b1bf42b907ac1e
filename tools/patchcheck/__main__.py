import argparse
import gzip
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from kubectl_rollsafe.kube import gojson
from kubectl_rollsafe.kube.objects import Object
from tools.patchcheck import questions

_ORACLE = Path(__file__).parents[1] / "patchoracle"
_BATCH = 2000
# Go walks maps in a random order. Where merge keys repeat, that can change its answer.
_ASKED_AGAIN = 50
_COLUMNS = {
    "answer": "SAME ANSWER",
    "error": "BOTH REFUSE",
    "varies": "GO VARIES",
    "mismatch": "MISMATCH",
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.patchcheck")
    parser.add_argument("--cases", type=int, default=5000, help="how many seeds to run")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--record", type=Path, help="save Go's answers here, as gzipped JSON lines")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.cases)
    asked = itertools.chain(
        questions.about_types(),
        (question | {"seed": seed} for seed in seeds for question in questions.of_seed(seed)),
    )
    tally: Counter[tuple[str, str]] = Counter()
    lines = []
    for question, theirs in _with_go_replies(asked):
        ours = questions.reply(question)
        outcome = next(iter(theirs))
        if not questions.agree(ours, theirs):
            again = _with_go_replies([question] * _ASKED_AGAIN)
            outcome = (
                "varies" if any(questions.agree(ours, each) for _, each in again) else "mismatch"
            )
        tally[question["operation"], outcome] += 1
        if outcome == "mismatch":
            print(json.dumps({"question": question, "go": theirs, "ours": ours}), file=sys.stderr)
        if arguments.record:
            go = theirs if "answer" in theirs else {"error": True}
            lines.append(json.dumps({"question": question, "go": go}, separators=(",", ":")) + "\n")
    if arguments.record:
        arguments.record.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    print(f"{'OPERATION':20}", *(f"{title:>12}" for title in _COLUMNS.values()))
    for operation in questions.OPERATIONS:
        counts = (f"{tally[operation, outcome]:12}" for outcome in _COLUMNS)
        print(f"{operation:20}", *counts)
    return int(any(outcome == "mismatch" for _, outcome in tally))


def _with_go_replies(asked: Iterable[Object]) -> Iterator[tuple[Object, Object]]:
    remaining = iter(asked)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "patchoracle"
        subprocess.run(["go", "build", "-o", program, "."], cwd=_ORACLE, check=True)
        while batch := list(itertools.islice(remaining, _BATCH)):
            # Numbers are spelled as a Go client would send them.
            text = "\n".join(gojson.dumps(question) for question in batch).encode()
            output = subprocess.run([program], input=text, stdout=subprocess.PIPE, check=True)
            replies = map(json.loads, output.stdout.splitlines())
            yield from zip(map(json.loads, text.splitlines()), replies, strict=True)


if __name__ == "__main__":
    sys.exit(main())
