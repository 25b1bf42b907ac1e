"""What a profile says about an operator."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.operators.profiles.restarts import EveryRelease, PodRecord, RestartRule

# The values of `rollout` that need no vendor's code. `known.rollout_rule` has the others.
KUBERNETES = "kubernetes"
UNMODELLED = "unmodelled"


class Compare(StrEnum):
    """How a writer decides whether to write at all."""

    ALWAYS = "always"
    THREE_WAY = "three-way"
    INTENT = "intent"
    HASH = "hash"


class WriteMode(StrEnum):
    """The kind of request by which it then writes."""

    CLIENT_APPLY = "client-apply"
    SERVER_APPLY = "server-apply"
    REPLACE = "replace"
    MERGE = "merge"
    RECREATE = "recreate"


class ConfigEffect(StrEnum):
    """When a change of config reaches running pods."""

    NEXT_START = "next-start"
    RELOAD = "reload"
    RESTART = "restart"


class Holder(StrEnum):
    """Which object a hash is stored on."""

    SELF = "self"
    OWNER = "owner"


@dataclass(frozen=True)
class StoredHash:
    """Where an operator stores a hash, and how it computes it."""

    path: Path
    holder: Holder = Holder.SELF
    # None for a hash that we can show but not recompute.
    recipe: str | None = None
    # The Kubernetes minor of the Go types that the operator is built with.
    api_minor: int | None = None

    def read(self, obj: Object, owner: Object | None) -> Any:
        return paths.get(owner if self.holder == Holder.OWNER else obj, self.path)


@dataclass(frozen=True)
class ConfigRule:
    """What a change to a ConfigMap or Secret does to the pods that use it."""

    effect: ConfigEffect = ConfigEffect.NEXT_START
    # If any, only these files have the effect, and only when their settings change.
    files: tuple[str, ...] = ()
    dynamic_settings: tuple[str, ...] = ()
    # Patterns for the names of objects in which every file counts, beside `files`.
    objects: tuple[str, ...] = ()
    # False where the profile says nothing of config.
    is_stated: bool = field(default=True, compare=False)


@dataclass(frozen=True)
class RecreateWhen:
    """States in which the operator deletes a pod whatever its comparison says."""

    terminated: bool = False
    owner_selector: Path | None = None
    # A path in the owner, in which `{label}` stands for that label of the pod.
    owner_state: Path | None = None
    settled_state: str | None = None


@dataclass(frozen=True)
class Workload:
    """When a custom kind with `spec.template` and `spec.replicas` replaces its pods."""

    # The template's `meaning`, as a Deployment does, or its `bytes`, as a StatefulSet does.
    compares: str
    # A reference to the object whose template it runs in place of its own.
    template_from: Path | None = None
    # A time. Pods from before it are evicted.
    restart_at: Path | None = None
    # Each of these has a path for every API version that places it differently.
    paused: tuple[Path, ...] = ()
    partition: tuple[Path, ...] = ()
    # OnDelete, InPlaceIfPossible and InPlaceOnly have a meaning here.
    policy: tuple[Path, ...] = ()
    # A change to these can set an unfinished rollout going.
    pace: tuple[Path, ...] = ()
    unmodelled: tuple[Path, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        """All that its rollout rule decides."""
        named = filter(None, (self.template_from, self.restart_at))
        gates = (*self.paused, *self.partition, *self.policy, *self.pace, *self.unmodelled)
        return (("spec", "template"), ("spec", "replicas"), *named, *gates)


@dataclass(frozen=True)
class Behaviour:
    """How an operator treats one kind of object."""

    pair_by: tuple[str, ...] = ()
    compare: Compare = Compare.ALWAYS
    annotation: str | None = None
    compare_options: tuple[str, ...] = ()
    ignore: tuple[Path, ...] = ()
    merge_tolerations: bool = False
    hashes: tuple[StoredHash, ...] = ()
    write: WriteMode | None = None
    field_manager: str | None = None
    force_conflicts: bool | None = None
    sets: tuple[Path, ...] = ()
    merges: tuple[Path, ...] = ()
    keep: tuple[Path, ...] = ()
    keep_if_unset: tuple[Path, ...] = ()
    recreate_on_refusal: bool = False
    recreate_when: RecreateWhen = RecreateWhen()
    rollout: str = KUBERNETES
    # These three are facts about a kind, whoever writes it: ask `catalog` for them.
    workload: Workload | None = None
    runs_pods: bool = True
    inert: tuple[Path, ...] = ()
    defaults: tuple[tuple[Path, Any], ...] = ()
    legacy_containers: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    config: ConfigRule = ConfigRule(is_stated=False)
    # With it, a fresh render settles the question, whatever the database would have answered.
    restarts_by: RestartRule | None = None
    deletes_outdated: bool = False
    # How many pods it replaces at once, where that is no setting of its users.
    at_a_time: int | None = None
    holds_pods: Path | None = None
    every_release: EveryRelease | None = None
    unready_in_probe: bool = False
    # Template annotations that are left out when a fresh render is compared.
    restart_stamps: tuple[str, ...] = ()
    # Ports and pod subresources. An unanswered call to one of them decides nothing.
    harmless_calls: tuple[int | str, ...] = ()

    @property
    def keeps_record(self) -> bool:
        return self.compare in (Compare.THREE_WAY, Compare.INTENT)

    @property
    def pod_record(self) -> PodRecord | None:
        return self.restarts_by.record if self.restarts_by else None

    @property
    def deciding_hash(self) -> StoredHash | None:
        return self.hashes[0] if self.compare == Compare.HASH and self.hashes else None


# That of an object with no profile.
PLAIN = Behaviour()


class MatchedFields(NamedTuple):
    """What matchers look at. It is read once, since an object meets dozens of them."""

    kinds: tuple[str, ...]
    owner_kinds: tuple[str, ...]
    labels: Mapping[str, str]

    @classmethod
    def of(cls, obj: Object) -> "MatchedFields":
        # Some operators label only the pods of a workload.
        labels = objects.labels(podspecs.template(obj)) | objects.labels(obj)
        return cls(_kind_names(obj), _kind_names(objects.owner_reference(obj) or {}), labels)


@dataclass(frozen=True)
class Matcher:
    """Recognises an object by all that it names. A label value of `*` takes any."""

    labels: Mapping[str, str] = field(default_factory=dict)
    owner: str | None = None
    kind: str | None = None

    def fits(self, fields: MatchedFields) -> bool:
        if self.kind and self.kind not in fields.kinds:
            return False
        if self.owner and self.owner not in fields.owner_kinds:
            return False
        found = fields.labels
        return all(k in found and v in ("*", found[k]) for k, v in self.labels.items())


def _kind_names(obj: Object) -> tuple[str, ...]:
    kind = objects.group_kind(obj)
    return kind.kind, str(kind)


@dataclass(frozen=True)
class Profile:
    """One operator: how to recognise its objects, and how it treats each kind of them."""

    name: str
    # The profile it extends, or its own name. Detection picks the one that extends none.
    family: str
    description: str = ""
    match: tuple[Matcher, ...] = ()
    # For each `Kind.group`, the merge patch that keeps the operator off one resource.
    holds: Mapping[str, Object] = field(default_factory=dict)
    # A command for that, where no patch of the resource itself will do.
    pause: Mapping[str, str] = field(default_factory=dict)
    # For each argument or variable, the images that it holds. A group is the part that it takes.
    pins: Mapping[str, re.Pattern[str]] = field(default_factory=dict)
    default: Behaviour = PLAIN
    kinds: Mapping[str, Behaviour] = field(default_factory=dict)
    # What can restart its pods and shows in no object.
    cannot_see: tuple[str, ...] = ()

    def matches(self, obj: Object) -> bool:
        return self.fits(MatchedFields.of(obj))

    def fits(self, fields: MatchedFields) -> bool:
        return any(matcher.fits(fields) for matcher in self.match)

    def behaviour(self, obj: Object) -> Behaviour:
        """How it treats the kind of this object."""
        names = _kind_names(obj)
        return next((b for kind, b in self.kinds.items() if kind in names), self.default)

    def pause_command(self, resource: Object, namespace: str) -> str | None:
        """The command that stops the operator from acting on a resource or owner reference."""
        kinds, name = _kind_names(resource), resource.get("name") or objects.name(resource)
        if command := next((self.pause[kind] for kind in kinds if kind in self.pause), None):
            placed = command.replace("{namespace}", shlex.quote(namespace))
            return placed.replace("{name}", shlex.quote(name))
        if not (patch := self.holds.get(kinds[1])):
            return None
        words = "patch", kinds[1].lower(), name, "--type=merge", "-p"
        return shlex.join(
            ["kubectl", "-n", namespace, *words, json.dumps(patch, separators=(",", ":"))]
        )
