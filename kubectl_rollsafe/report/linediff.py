"""A unified diff in nearly linear time. `difflib` alone takes minutes for a large CRD."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

Lines = Sequence[str]

# A judgment: the pairs of lines that `difflib` compares in no time.
_SMALL = 200 * 200


def hunks(old: Lines, new: Lines) -> Iterator[str]:
    """The lines of the diff, after the two that name its files."""
    for group in _Matcher(old, new).get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@"
        for tag, start, end, new_start, new_end in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end])
            yield from (f"+{line}" for line in new[new_start:new_end] if tag != "equal")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """Cuts both sides at the lines that surely belong together, until the parts are small."""

    def __init__(self, old: Lines, new: Lines) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        pairs: list[tuple[int, int]] = []
        parts = [(0, len(self._old), 0, len(self._new))]
        while parts:
            start, end, new_start, new_end = parts.pop()
            old, new = self._old[start:end], self._new[new_start:new_end]
            is_small = len(old) * len(new) <= _SMALL
            found = [(start + i, new_start + j) for i, j in _paired(old, new, is_small=is_small)]
            pairs += found
            for i, j in (*found, (end, new_end)) if found and not is_small else ():
                parts += [(start, i, new_start, j)] if start < i and new_start < j else []
                start, new_start = i + 1, j + 1
        blocks: list[Match] = []
        for i, j in sorted(pairs):
            if blocks and i - blocks[-1].a == j - blocks[-1].b == blocks[-1].size:
                blocks[-1] = Match(blocks[-1].a, blocks[-1].b, blocks[-1].size + 1)
            else:
                blocks.append(Match(i, j, 1))
        return [*blocks, Match(len(self._old), len(self._new), 0)]


def _paired(old: Lines, new: Lines, *, is_small: bool) -> list[tuple[int, int]]:
    """The positions of some equal lines, in order."""
    if is_small:
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        return [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    # A line that is as frequent on both sides pairs with its like in turn. Failing that, any does.
    here, there = Counter(old), Counter(new)
    shared = {line for line in here if here[line] == there[line]} or here.keys() & there.keys()
    places: dict[str, deque[int]] = defaultdict(deque)
    for j, line in enumerate(new):
        if line in shared:
            places[line].append(j)
    return _rising([(i, places[line].popleft()) for i, line in enumerate(old) if places.get(line)])


def _rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs of which no two cross, by patience sorting."""
    tops: list[int] = []
    piles = []
    for _, j in pairs:
        piles.append(pile := bisect_left(tops, j))
        tops[pile : pile + 1] = [j]
    kept: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(kept) - 1:
            kept.append(pair)
    return kept[::-1]
