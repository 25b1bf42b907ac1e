"""How a broken rule becomes a refusal. A note never quotes a value: it might be a Secret's."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.kube import differences, paths
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.server import semantic

# Where a value is wrong, and the end of a sentence about it.
Problem = tuple[Path, str]


def invalid(problems: Iterable[Problem]) -> list[Cause]:
    return [Cause(path, Reason.INVALID, note=note) for path, note in dict.fromkeys(problems)]


def immutable(
    before: Any, after: Any, gotype: GoType | None, at: Path, note: str = "cannot be changed"
) -> list[Cause]:
    """The deepest differences in a field that must stay as it is."""
    if semantic.equal(before, after, gotype):
        return []
    found = differences.between(before, after, gotype, at)
    causes = [cause for cause in found if cause.reason is not Reason.RESPELLED]
    return [
        replace(cause, reason=Reason.IMMUTABLE, avoidable=False, note=note)
        for cause in causes or [Cause(at, Reason.CHANGED, before, after)]
    ]


def refuse(causes: list[Cause]) -> None:
    """Raises RefusedError if there is any cause."""
    if causes:
        more = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
        raise RefusedError(f"{paths.render(causes[0].path)}: {causes[0].note}{more}", tuple(causes))
