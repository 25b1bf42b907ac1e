"""The one judge: from a whole change to a verdict on each object, the same for every command.

It starts from the verdict on each object's own timeline (`rules.course`). First it follows the
writes to the objects that they drag along. Then it asks every rule about every write, which can
only add findings and gaps. Last, a change that no rule and no inert row claims is `unknown`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.errors import Gap, Lack, UndecidedError
from kubectl_rollsafe.impact import claims
from kubectl_rollsafe.impact.case import Case
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import catalog, predictions
from kubectl_rollsafe.impact.rules.config import checksums
from kubectl_rollsafe.impact.rules.config import files as config
from kubectl_rollsafe.impact.rules.rule import Answer, Lost, Rule, unchecked
from kubectl_rollsafe.impact.rules.workloads import operators
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.impact.verdicts import Outcome, Pods, Verdict
from kubectl_rollsafe.kube import podspecs, sight
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.rollouts.pace import Availability


@dataclass(frozen=True)
class Judgement:
    """The items with their last verdicts, and what was not seen that belongs to none of them."""

    items: tuple[Item, ...]
    unseen: tuple[Gap, ...]


def decide(case: Case) -> Judgement:
    """What the whole change does. A command calls this once."""
    items = list(case.items)
    for follow in () if case.is_past else catalog.CONSEQUENCES:
        items = _merged(items, follow(ChangeSet(case, items)))
    followed, blind = config.follow(ChangeSet(case, items))
    items = checksums.explained(_merged(items, followed))
    tally = _Tally(Counter({item.key: item.verdict.lost for item in items}))
    for rules in catalog.ROUNDS:
        change = ChangeSet(case, items)
        asked = [rule for rule in rules if not (rule.predicts and case.is_past)]
        answers = _answers(change, asked)
        items = _merged(items, (tally.applied(change.items[key], answers[key]) for key in answers))
    unseen = [*operators.uncovered(ChangeSet(case, items)), *blind.values()]
    items = [_closed(case, item, tally.gaps(item.key, blind)) for item in items]
    if case.prediction:
        items = [predictions.held(item, case.prediction) for item in items]
        unseen += predictions.unverified(case.prediction, items)
    return Judgement(tuple(items), tuple(unseen))


def alone(case: Case, item: Item) -> Item:
    """The verdict on one write by itself, for a command that tries many forms of one object."""
    return _closed(case, item, ())


def worst(items: Iterable[Item]) -> Item:
    """Of several accounts of one object, the one that counts. Of equals, the first."""
    return max(items, key=lambda item: (*item.severity_key[:2], _removals(item)))


def _removals(item: Item) -> int:
    """How many fields a harmless write removes. More of them give the rules more to find."""
    return sum(cause.after is None for cause in item.causes) if item.verdict.is_harmless else 0


def _merged(items: Sequence[Item], changed: Iterable[Item]) -> list[Item]:
    by_key = {item.key: item for item in changed}
    return [*(by_key.pop(item.key, item) for item in items), *by_key.values()]


@dataclass(frozen=True)
class _Unread:
    """The reads that failed while a rule checked one write."""

    rule: Rule
    gaps: Sequence[Gap]


def _answers(change: ChangeSet, rules: Sequence[Rule]) -> Mapping[Key, list[Answer | _Unread]]:
    """What the rules say of each write. One namespace's writes share their reads, and a thread."""

    def of_namespace(writes: Sequence[Item]) -> dict[Key, list[Answer | _Unread]]:
        return {
            item.key: [
                answer
                for rule in rules
                if item.is_write or rule.sees_unchanged
                for answer in _asked(change, rule, item)
            ]
            for item in writes
        }

    placed: dict[str, list[Item]] = {}
    for item in change.items.values():
        if item.is_write or (item.timeline.is_untried and item.outcome == Outcome.NONE):
            placed.setdefault(item.key.namespace, []).append(item)
    parts = change.case.each(of_namespace, list(placed.values()))
    return {key: answers for part in parts for key, answers in part.items() if answers}


def _asked(change: ChangeSet, rule: Rule, item: Item) -> list[Answer | _Unread]:
    answers: list[Answer | _Unread] = []
    with sight.recording() as unread:
        try:
            answers += rule.check(change, item)
        except UndecidedError as error:
            if not any(gap.reason == str(error) for gap in unread):
                sight.record(error.gap())
    return [*answers, _Unread(rule, list(unread))] if unread else answers


@dataclass
class _Tally:
    """Takes in the rules' answers. Gaps wait for the end, so that no rule is asked less."""

    # The pods of each workload that some item already counts as lost.
    lost: Counter[Key]
    _open: dict[Key, list[Gap | _Unread]] = field(default_factory=dict)

    def applied(self, item: Item, answers: Sequence[Answer | _Unread]) -> Item:
        found, availability = item.verdict, item.availability
        for answer in answers:
            if isinstance(answer, Finding):
                found = found if answer in found.findings else found.finding(answer)
            elif isinstance(answer, Lost):
                found = self._losing(item.key, found, answer)
            elif isinstance(answer, Availability):
                availability = answer
            elif isinstance(answer, str):
                found = found.noting(answer)
            else:
                self._open.setdefault(item.key, []).append(answer)
        return replace(item, verdict=found, availability=availability)

    def gaps(self, key: Key, blind: Mapping[str, Gap]) -> list[Gap]:
        """One item's gaps, with each failed read once. The report itself tells those in `blind`."""
        is_told = key.group_kind in podspecs.CONFIG and key.namespace in blind
        found, told = [], blind[key.namespace].reason if is_told else ""
        for each in self._open.get(key, ()):
            if isinstance(each, Gap):
                found.append(each)
                continue
            new = [gap for gap in each.gaps if gap.reason not in told or gap.lack == Lack.ASSUMED]
            told += " ".join(gap.reason for gap in new if gap.lack != Lack.ASSUMED)
            found += unchecked(each.rule.question, new)
        return found

    def _losing(self, key: Key, found: Verdict, loss: Lost) -> Verdict:
        """The verdict with these lost pods. If two writes take the same pods, they count once."""
        more = max(min(loss.pods, loss.total - self.lost[loss.workload]), 0)
        self.lost[loss.workload] += more
        lost, pods = found.lost + more, found.pods
        if pods and loss.workload == key:
            pods = Pods(pods.total, min(pods.replaced, pods.total - lost))
        elif found.outcome == Outcome.DELETE:
            pods = Pods(lost, lost)
        return replace(found, lost=lost, pods=pods)


def _closed(case: Case, item: Item, gaps: Sequence[Gap]) -> Item:
    """The item with its gaps, and with one more for what nothing has claimed."""
    if not item.is_write:
        return replace(item, verdict=item.verdict.lacking(*gaps)) if gaps else item
    found = claims.checked(case, item).lacking(*gaps)
    doubt = next((each.doubt for each in item.timeline.each(Deleted) if each.doubt), None)
    if doubt:
        stays = Verdict(Outcome.NONE, found.pods and Pods(found.pods.total))
        found = stays.lacking(doubt) if found.disruptive or found.gaps else stays
    return replace(
        item, verdict=found, availability=None if item.is_operator else item.availability
    )
