"""The order in which Go's sort leaves equal keys.

Strategic merge sorts two lists by merge key and pairs them off. When a key repeats (one port for
TCP and UDP, an env var set twice), which entries pair up depends on how Go's unstable sort, a
pattern-defeating quicksort, moves ties, given a comparison that answers "less" for equal keys.
Nothing but making the same moves predicts that, so the constants here are Go's.
"""

from collections.abc import Sequence

_SHORT = 12
_LONG = 50
_REPAIRS = 5
_UINT64 = 2**64 - 1


def sorted_positions(keys: Sequence[str]) -> list[int]:
    """The positions of `keys`, in the order that sorts them."""
    if len(set(keys)) == len(keys):
        return sorted(range(len(keys)), key=keys.__getitem__)
    sorter = _Sorter(keys)
    sorter.sort(0, len(keys), len(keys).bit_length())
    return sorter.positions


class _Sorter:
    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = keys
        self.positions = list(range(len(keys)))

    def precedes(self, left: int, right: int) -> bool:
        return self.keys[self.positions[left]] <= self.keys[self.positions[right]]

    def swap(self, left: int, right: int) -> None:
        self.positions[left], self.positions[right] = self.positions[right], self.positions[left]

    def sort(self, start: int, end: int, bad_splits_left: int) -> None:
        balanced = undisturbed = True
        while (size := end - start) > _SHORT:
            if not bad_splits_left:
                self.heapsort(start, size)
                return
            if not balanced:
                self.scatter(start, size)
                bad_splits_left -= 1
            pivot, looks_sorted = self.pivot(start, end)
            if balanced and undisturbed and looks_sorted and self.repair(start, end):
                return
            middle, undisturbed = self.split(start, end, pivot)
            balanced = min(middle - start, end - middle) >= size // 8
            if middle - start < end - middle:
                self.sort(start, middle, bad_splits_left)
                start = middle + 1
            else:
                self.sort(middle + 1, end, bad_splits_left)
                end = middle
        for slot in range(start + 1, end):
            self.sink(range(slot, start, -1))

    def sink(self, slots: range) -> None:
        """Swap each slot with the one before it, until a pair is in order."""
        for slot in slots:
            if not self.precedes(slot, slot - 1):
                return
            self.swap(slot, slot - 1)

    def pivot(self, start: int, end: int) -> tuple[int, bool]:
        """A median of samples, and whether they ascend. A descending range is turned around."""
        inversions = 0

        def median(*slots: int) -> int:
            nonlocal inversions
            trio = list(slots)
            for low in (0, 1, 0):
                if self.precedes(trio[low + 1], trio[low]):
                    trio[low], trio[low + 1] = trio[low + 1], trio[low]
                    inversions += 1
            return trio[1]

        samples = [start + (end - start) // 4 * quarter for quarter in (1, 2, 3)]
        if end - start >= _LONG:
            samples = [median(slot - 1, slot, slot + 1) for slot in samples]
        chosen = median(*samples)
        if inversions == 12:
            self.positions[start:end] = self.positions[start:end][::-1]
            return start + end - 1 - chosen, True
        return chosen, inversions == 0

    def repair(self, start: int, end: int) -> bool:
        """Whether the range is sorted, after mending a few misplaced entries of a long one."""
        slot = start + 1
        for _ in range(_REPAIRS):
            slot = next((s for s in range(slot, end) if self.precedes(s, s - 1)), end)
            if slot == end or end - start < _LONG:
                return slot == end
            self.swap(slot, slot - 1)
            if slot - start >= 2:
                self.sink(range(slot - 1, 0, -1))
            self.sink(range(slot + 1, end))
        return False

    def split(self, start: int, end: int, pivot: int) -> tuple[int, bool]:
        """Partition around the pivot. Gives its place, and whether nothing else had to move."""
        self.swap(start, pivot)
        low, high, undisturbed = start + 1, end - 1, True
        while low <= high:
            if self.precedes(low, start):
                low += 1
            elif not self.precedes(high, start):
                high -= 1
            else:
                self.swap(low, high)
                low, high, undisturbed = low + 1, high - 1, False
        self.swap(start, high)
        return high, undisturbed

    def scatter(self, start: int, size: int) -> None:
        """Swap three middle entries with ones picked by a xorshift that the size seeds."""
        state = size
        for offset in (-1, 0, 1):
            state ^= (state << 13) & _UINT64
            state ^= state >> 7
            state ^= (state << 17) & _UINT64
            other = state % (1 << size.bit_length()) % size
            self.swap(start + size // 4 * 2 + offset, start + other)

    def heapsort(self, start: int, size: int) -> None:
        def sift(node: int, limit: int) -> None:
            while (child := 2 * node + 1) < limit:
                if child + 1 < limit and self.precedes(start + child, start + child + 1):
                    child += 1
                if not self.precedes(start + node, start + child):
                    return
                self.swap(start + node, start + child)
                node = child

        for node in reversed(range((size + 1) // 2)):
            sift(node, size)
        for last in reversed(range(size)):
            self.swap(start, start + last)
            sift(0, last)
