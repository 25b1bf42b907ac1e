"""What a rule is asked, and what it may answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.rollouts.pace import Availability

# A rule claims these as it claims a path.
CREATION, DELETION = "(creation)", "(deletion)"
APPROVE = "approve its outcome unknown in the file of --accept"


class Lost(NamedTuple):
    """The write takes away `pods` of the `total` that a workload has."""

    workload: Key
    pods: int
    total: int


# A string is a note. A gap for a read that failed needs no answer: the read records it.
Answer = Finding | Gap | Lost | Availability | str


@dataclass(frozen=True)
class Rule:
    """One kind of harm. `check` is asked about every write, and has the whole change to go by."""

    # Completes "... was not checked".
    question: str
    check: Callable[[ChangeSet, Item], Iterable[Answer]]
    # For each built-in kind, the paths whose change it decides.
    claims: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # It says what is yet to happen, so `verify` has no use for it.
    predicts: bool = False
    # It is also asked about an object that is sent as it is.
    sees_unchanged: bool = False


def doubt(reason: str, step: str, subject: Key | None = None) -> Gap:
    """The answer for a change that was seen, and whose effect no object shows."""
    return Gap("", reason, step, subject, lack=Lack.RULE)


def unchecked(question: str, unread: Iterable[Gap]) -> list[Gap]:
    """One gap for all the reads that failed in answering a question, and what was assumed."""
    gaps = list(unread)
    found = [gap for gap in gaps if gap.lack == Lack.ASSUMED]
    if failed := [gap for gap in gaps if gap.lack != Lack.ASSUMED]:
        reasons = wording.listed(dict.fromkeys(gap.reason for gap in failed), 3)
        found.append(Gap("", f"{question} was not checked: {reasons}", failed[0].next))
    return found
