import difflib
import random
import re

import pytest

from kubectl_rollsafe.report import linediff


def edited(rng, size, words):
    old = [f"line {rng.randrange(words)}" for _ in range(size)]
    new = list(old)
    for _ in range(rng.randrange(size // 10 + 2)):
        at = rng.randrange(len(new) + 1)
        new[at : at + rng.randrange(3)] = [f"line {rng.randrange(words * 2)}"] * rng.randrange(3)
    return old, new


def patched(old, diff):
    new, at = [], 0
    for line in diff:
        if head := re.fullmatch(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@", line):
            start = int(head[1]) - (not head[2])
            new, at = new + old[at:start], start
            assert len(new) == int(head[3]) - (not head[4])
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        new += [line[1:]] if line[0] != "-" else []
    return new + old[at:]


@pytest.mark.parametrize("seed", range(30))
def test_a_large_diff_applies_and_a_small_one_is_difflibs(seed):
    rng = random.Random(seed)
    old, new = edited(rng, 1500, rng.choice([1, 3, 50, 10_000]))
    assert patched(old, linediff.hunks(old, new)) == new
    old, new = edited(rng, rng.randrange(100), 20)
    assert list(linediff.hunks(old, new)) == list(difflib.unified_diff(old, new, lineterm=""))[2:]


def test_a_dashboard_whose_panels_all_move_shows_only_that():
    def panels(first):
        fields = ("{{", "id: {}", "type: graph", "unit: s", "min: 0", "max: 1", "}}")
        return [field.format(first + number) for number in range(2000) for field in fields]

    changed = [line for line in linediff.hunks(panels(0), panels(1)) if line[0] in "+-"]
    assert len(changed) == 4000 and all("id:" in line for line in changed)
