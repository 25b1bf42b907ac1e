"""Where the entries of a merged list end up. Order matters: a reordered list rolls pods."""

from collections.abc import Hashable
from typing import Any

from kubectl_rollsafe.kube.strategic import rules
from kubectl_rollsafe.kube.strategic.rules import PatchError, Rule


def arranged(entries: list[Any], order: list[Any], rule: Rule) -> list[Any]:
    """The entries in the order in which their keys first occur in `order`, deletions last."""
    return _by_rank(entries, ranks(order, rule), rule)


def woven(
    entries: list[Any], patch_order: list[Any], old_order: list[Any], rule: Rule
) -> list[Any]:
    """Entries that the patch names follow its order. The others keep theirs, and each goes
    before the first named entry that it used to precede.
    """
    wanted, old = ranks(patch_order, rule), ranks(old_order, rule)
    named = _by_rank([e for e in entries if rule.key(e) in wanted], wanted, rule)
    others = _by_rank([e for e in entries if rule.key(e) not in wanted], old, rule)
    others.reverse()
    result = []
    for entry in named:
        rank = old.get(rule.key(entry), -1)
        while others and old.get(rule.key(others[-1]), rank) < rank:
            result.append(others.pop())
        result.append(entry)
    return result + others[::-1]


def require_agreement(entries: list[Any], order: list[Any], rule: Rule) -> None:
    """Raises unless a patch's entries come in the order that it asks for itself."""
    remaining = iter(rule.keys(order))
    plain = [entry for entry in entries if not rules.directive(entry)]
    if order and not all(key in remaining for key in rule.keys(plain)):
        raise PatchError(
            "the patch's entries do not follow its $setElementOrder, "
            f"as happens when two entries share a {rule.merge_key or 'value'}"
        )


def distinct(values: list[Any]) -> list[Any]:
    """The values without repeats. As in Go, the last value fills the place of a repeat."""
    result = list(values)
    if len(set(result)) == len(result):
        return result
    for position, value in enumerate(result):
        while value in result[position + 1 :]:
            result[result.index(value, position + 1)] = result[-1]
            result.pop()
    return result


def ranks(order: list[Any], rule: Rule) -> dict[Hashable, int]:
    """Where each key first occurs."""
    first: dict[Hashable, int] = {}
    for position, key in enumerate(rule.keys(order)):
        first.setdefault(key, position)
    return first


def _by_rank(entries: list[Any], rank: dict[Hashable, int], rule: Rule) -> list[Any]:
    kept = [entry for entry in entries if rules.directive(entry) != "delete"]
    deleted = [entry for entry in entries if rules.directive(entry) == "delete"]
    return sorted(kept, key=lambda entry: rank.get(rule.key(entry), -1)) + deleted
