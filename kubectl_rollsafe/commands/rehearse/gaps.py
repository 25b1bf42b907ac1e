"""Where a gap in the copy, and not the new operator, could be what explains an answer."""

from collections.abc import Mapping
from dataclasses import replace

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.impact.results import Item, Unseen
from kubectl_rollsafe.kube import differences, gotypes, objects, paths, rollouts, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.verdicts import Outcome, Pods

_WITH_VALUES = "Rehearse as a user who may list Secrets, or on a snapshot taken --with-secrets."
# No operator derives these from a Secret.
_PLAIN_FIELDS = ("image", "imagePullPolicy", "resources", "replicas", "selector")


class Gaps:
    def __init__(self, recording: Recording, header: Header, given: Mapping[Key, Object]) -> None:
        self._recording = recording
        self._header = header
        self._given = given
        self._read = frozenset().union(*(run.read for run in recording.runs))
        hidden = any(gap.what == str(secrets.SECRET) for gap in header.unseen)
        withheld = any(map(secrets.is_withheld, recording.copy.values()))
        self.secrets_matter = secrets.SECRET in self._read and (hidden or withheld)

    def weigh(self, item: Item) -> Item:
        if self.may_come_from_secrets(item):
            reason = "the operator read Secrets whose values are withheld, which may explain this"
            pods = item.pods and Pods(item.pods.total)
            item = replace(item, findings=(), notes=(), pods=pods, before=None, after=None)
            return item.undecided(UndecidedError(reason, _WITH_VALUES))
        if item.outcome in (Outcome.NONE, Outcome.IN_PLACE) and (path := self._dropped(item.key)):
            reason = f"the sandbox's Kubernetes does not know {paths.render(path)}"
            settle = "Rehearse on the cluster's own version: --download, or KUBEBUILDER_ASSETS."
            return item.undecided(UndecidedError(reason, settle))
        return item

    def may_come_from_secrets(self, item: Item) -> bool:
        settled = (Outcome.NONE, Outcome.CREATE, Outcome.LOOP)
        if not self.secrets_matter or item.outcome in settled or not item.causes:
            return False
        if item.key.group_kind in rollouts.RULES:
            return all(map(_may_be_derived, item.causes))
        return any(cause.path[:1] in (("data",), ("binaryData",)) for cause in item.causes)

    def unseen(self, undefined: frozenset[GroupKind]) -> list[Unseen]:
        """Gaps that hide workloads, or that the operator ran into."""
        relevant = set(map(str, self._read | rollouts.RULES.keys()))
        found = [
            Unseen(gap.what, gap.reason, "Run as a user who may list them.")
            for gap in self._header.unseen
            if gap.what in relevant
        ]
        owners = {
            objects.group_kind(objects.owner_reference(obj) or {}) for obj in self._given.values()
        }
        return found + [
            Unseen(str(kind), "their CRD is not in the copy", "Pass it with --crds.")
            for kind in sorted(undefined & owners)
        ]

    def _dropped(self, key: Key) -> paths.Path | None:
        given, served = self._given.get(key), self._recording.copy.get(key)
        if not (given and served and key.group_kind in rollouts.RULES):
            return None
        found = differences.between(given, {**given, "spec": served["spec"]}, gotypes.of(given))
        return next((c.path for c in found if c.reason == Reason.REMOVED and c.before), None)


def _may_be_derived(cause: Cause) -> bool:
    shape = cause.reason in (Reason.REORDERED, Reason.RESPELLED, Reason.IMMUTABLE)
    return not shape and not any(step in _PLAIN_FIELDS for step in cause.path)
