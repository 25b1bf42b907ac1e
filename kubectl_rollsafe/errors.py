"""The failures that end a run with one line on stderr and exit code 2.

    RollsafeError
      InputError      a flag, manifest, profile or stored file is unusable
      ClusterError    the cluster cannot be reached, or refuses (subclasses in `cluster.api`)
      SandboxError    the throwaway control plane or the rehearsed command cannot run

A message names the place and the cause, and never holds a Secret value or a credential.

Missing evidence is no failure: an `UndecidedError` is caught, and becomes a `Gap` in the answer.
"""

from enum import Enum, auto
from typing import NamedTuple


class RollsafeError(Exception):
    """A failure whose message is fit to show to the user as it is."""


class InputError(RollsafeError):
    """A flag, manifest, profile or stored file is unusable."""


class ClusterError(RollsafeError):
    """The cluster cannot be reached, or refuses a request that the run needs."""


class SandboxError(RollsafeError):
    """The throwaway control plane or the rehearsed operator cannot run."""


class Lack(Enum):
    """What is lacking in a `Gap`."""

    # Something could not be read or observed.
    EVIDENCE = auto()
    # The output of `kubectl get` has no object of a kind. There may be none, or nobody asked.
    LISTING = auto()
    # The same, where it is taken that there is none. That is said, and fails nothing.
    ASSUMED = auto()
    # All was seen, and no rule decides it.
    RULE = auto()


class Gap(NamedTuple):
    """Something that an answer should have covered and does not, and what would close the gap."""

    what: str
    reason: str
    next: str = ""
    # The key of the object whose approval of the outcome `unknown` closes it, if any does.
    subject: tuple[str, str, str, str] | None = None
    # Only in a report on several clusters.
    context: str | None = None
    lack: Lack = Lack.EVIDENCE


class UndecidedError(Exception):
    """The evidence for an answer is missing. `next_step` says what would supply it."""

    def __init__(self, message: str, next_step: str, lack: Lack = Lack.EVIDENCE) -> None:
        super().__init__(message)
        self.next_step, self.lack = next_step, lack

    def gap(self, what: str = "") -> Gap:
        """This error as a part of an answer. `what` names the thing that was not seen."""
        return Gap(what, str(self), self.next_step, lack=self.lack)
