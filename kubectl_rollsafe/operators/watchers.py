"""What a controller that restarts workloads for their config is shown, and what it answers."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from kubectl_rollsafe.kube import objects, paths, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object


@dataclass(frozen=True)
class ConfigEdit:
    """A ConfigMap or Secret whose content changes. A side is None where it does not exist."""

    key: Key
    before: Object | None
    after: Object | None

    @cached_property
    def files(self) -> set[str]:
        old, new = content(self.before), content(self.after)
        return {name for name in {*old, *new} if old.get(name) != new.get(name)}

    @property
    def added(self) -> set[str]:
        return content(self.after).keys() - content(self.before).keys()


def content(config: Object | None) -> Mapping[str, object]:
    """The files of a ConfigMap or Secret, by name."""
    if config and secrets.is_secret(config):
        return secrets.values(config)
    parts = (objects.dig(config, field) for field in ("data", "binaryData"))
    return {name: text for part in parts if isinstance(part, dict) for name, text in part.items()}


def readers(
    configs: Collection[Key], workloads: Iterable[Object], among: Iterable[Object]
) -> list[Object]:
    """The workloads that may read one of these ConfigMaps and Secrets.

    Config that nothing `among` the manifests refers to is there to be read through the API.
    """
    if not configs:
        return []
    referred = {key for obj in among for key in podspecs.config_keys(obj)}
    fetching = {key.namespace for key in configs if key not in referred}
    wanted = set(configs)
    return [
        workload
        for workload in workloads
        if objects.namespace(workload) in fetching or wanted & podspecs.mentioned(workload)
    ]


class Cluster(Protocol):
    """The live objects that a watcher may consult."""

    def get(self, key: Key) -> Object | None:
        """The object or None. Raises UndecidedError for what cannot be seen."""

    def everywhere(self, kind: str, labels: str | None = None) -> Sequence[Object]:
        """The objects of a built-in kind, in all namespaces that can be seen."""

    def shows_all(self, kind: str) -> bool:
        """Whether `everywhere` leaves out no object of the kind."""


class Trigger(NamedTuple):
    """Why a watcher restarts a workload: an edit to config, or else this field of the workload."""

    edit: ConfigEdit | None
    # The files that count. None is all of them.
    files: frozenset[str] | None = None
    field: paths.Path = ()


class Watcher(Protocol):
    """A controller that restarts workloads for their config, given a set of edits."""

    def outsiders(self) -> Iterable[Object]:
        """Workloads that may watch an edit from another namespace."""

    def triggers(self, before: Object, after: Object) -> Iterable[Trigger]:
        """Why it restarts one workload, given that as it is and as the writes leave it."""


Watch = Callable[[Cluster, Mapping[Key, ConfigEdit]], Watcher]
