"""Phrases that many messages share."""

from collections.abc import Iterable


def listed(names: Iterable[object], limit: int = 6) -> str:
    """`a, b and 3 more`."""
    given = list(names)
    more = f" and {len(given) - limit} more" if len(given) > limit else ""
    return ", ".join(map(str, given[:limit])) + more


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
