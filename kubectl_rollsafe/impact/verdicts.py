"""What the judge says about one object. The outcomes' values are a contract with runbooks."""

from dataclasses import dataclass, replace
from enum import StrEnum

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path


class Outcome(StrEnum):
    """Declared from harmless to worst."""

    NONE = "none"
    CREATE = "create"
    IN_PLACE = "in-place"
    UNKNOWN = "unknown"
    DELETE = "delete"
    DEFERRED = "deferred"
    REJECTED = "rejected"
    RESTART = "restart"
    LOOP = "loop"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}
# Pods are replaced now.
ROLLED = (Outcome.RESTART, Outcome.LOOP)


@dataclass(frozen=True)
class Pods:
    """How many pods an object has, and how many of those are replaced."""

    total: int
    replaced: int = 0


@dataclass(frozen=True)
class Verdict:
    """An outcome, the pods that it touches, and the field changes behind it."""

    # None in the commands that predict nothing.
    outcome: Outcome | None = None
    pods: Pods | None = None
    causes: tuple[Cause, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    # The object before and after, less its bookkeeping, where they differ.
    before: Object | None = None
    after: Object | None = None
    # The pods that go and do not come back.
    lost: int = 0
    # For a `delete`: pods or data go with the object.
    destructive: bool = False
    # Some causes lie in a Secret, though the verdict is about another object.
    secret_causes: bool = False
    # What is open about it. Each also has a `not-seen` or `not-judged` finding.
    gaps: tuple[Gap, ...] = ()
    # The kinds that the files lack, and of which it is taken that there are none.
    assumed_absent: frozenset[str] = frozenset()
    # The paths of the causes that are inert, and so need no approval.
    inert: frozenset[Path] = frozenset()

    @property
    def rank(self) -> int:
        return (self.outcome or Outcome.NONE).rank

    @property
    def is_harmless(self) -> bool:
        """Whether its outcome, findings aside, harms no pod. Only such a verdict needs proof."""
        harmless_delete = self.outcome == Outcome.DELETE and not self.destructive
        return self.rank < Outcome.UNKNOWN.rank or harmless_delete

    @property
    def disruptive(self) -> bool:
        if any(finding.severity == Severity.ERROR for finding in self.findings):
            return True
        return not self.is_harmless and self.outcome != Outcome.UNKNOWN

    def finding(self, *findings: Finding | None) -> "Verdict":
        added = tuple(filter(None, findings))
        return replace(self, findings=self.findings + added) if added else self

    def noting(self, *notes: str | None) -> "Verdict":
        added = tuple(filter(None, notes))
        return replace(self, notes=self.notes + added) if added else self

    def lacking(self, *gaps: Gap) -> "Verdict":
        """The verdict with these gaps, each with its finding. A harmless one becomes `unknown`."""
        assumed = {gap.what for gap in gaps if gap.lack == Lack.ASSUMED}
        found = replace(self, assumed_absent=self.assumed_absent | assumed) if assumed else self
        new = [g for g in dict.fromkeys(gaps) if g.lack != Lack.ASSUMED and g not in self.gaps]
        if not new:
            return found
        said = (
            (Code.NOT_JUDGED if gap.lack == Lack.RULE else Code.NOT_SEEN)(
                wording.sentence(gap.reason), gap.next
            )
            for gap in new
        )
        return replace(
            found,
            outcome=Outcome.UNKNOWN if self.is_harmless else self.outcome,
            findings=(*self.findings, *said),
            gaps=(*self.gaps, *new),
        )

    def undecided(self, *gaps: Gap) -> "Verdict":
        """The verdict as `unknown` for these gaps, however harmful it seemed."""
        return replace(self.lacking(*gaps), outcome=Outcome.UNKNOWN)
