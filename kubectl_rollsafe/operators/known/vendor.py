"""What a vendor's module can register."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from kubectl_rollsafe.kube import rollouts
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.apps import App
from kubectl_rollsafe.operators.hashes.readings import Reading
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.profiles.model import StoredHash
from kubectl_rollsafe.operators.watchers import Watch

# Yields the stored hashes of an object that it recognises, and nothing for any other.
Check = Callable[[Subject], Iterable[Reading]]


@dataclass(frozen=True)
class Reconstruction:
    """For a hash of a render, which the live object gives only once defaults are taken off."""

    # Sets the stored hash against the renders that may have made the live object.
    judge: Callable[[Subject, StoredHash, Reading], Reading]
    # How a new render differs from the one behind the stored hash.
    changes: Callable[[Subject, StoredHash, Reading, Object], Iterable[Cause]]


@dataclass(frozen=True)
class Recipe:
    """How one kind of hash is computed."""

    # The kinds of manifest that it hashes.
    kinds: tuple[str, ...]
    # Takes a manifest, and the Kubernetes minor of the Go types that hash it, if known.
    compute: Callable[[Object, int | None], str]
    # Every object of those kinds gets this hash.
    of_workloads: bool = False
    # One hash covers several objects, which `compute` takes as a List.
    over_a_list: bool = False
    reconstruction: Reconstruction | None = None


@dataclass(frozen=True)
class Vendor:
    """All that one vendor's code adds."""

    # By the name that a profile's `recipe` and `--recipe` give.
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    # The custom resources that hold or feed a hash.
    custom_kinds: tuple[GroupKind, ...] = ()
    # By the name that a profile's `rollout` gives.
    rollout_rules: Mapping[str, rollouts.Rule] = field(default_factory=dict)
    # By the name that a report shows.
    config_watchers: Mapping[str, Watch] = field(default_factory=dict)
    apps: tuple[type[App], ...] = ()
    # The prefixes of its annotations on a Secret, which hold none of the Secret's values.
    plain_annotations: tuple[str, ...] = ()
