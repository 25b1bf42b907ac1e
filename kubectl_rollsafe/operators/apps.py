"""What a GitOps tool deploys as one unit. Each tool's own rules are in `known`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.methods import Hook, Method


class AppName(NamedTuple):
    # Empty for the tool's own namespace, which the marks do not name.
    namespace: str
    name: str


@dataclass(frozen=True)
class App(ABC):
    """A set of objects that a GitOps tool deploys together, such as an Application."""

    TOOL: ClassVar[str]
    KIND: ClassVar[GroupKind]
    # Where the tool is installed by default.
    HOME: ClassVar[str]
    HAS_INPUTS: ClassVar[bool] = False

    name: AppName
    # The custom resource that defines it. Empty where that cannot be read.
    resource: Object

    def __str__(self) -> str:
        return f"{self.TOOL}'s {self.KIND.kind} {self.name.name}"

    @property
    def basis(self) -> str:
        """The evidence for the way it writes, in words for a report."""
        return str(self) if self.resource else f"the marks of {self}, which could not be read"

    @classmethod
    @abstractmethod
    def named_on(cls, obj: Object) -> AppName | None:
        """The app that an object's marks and managers show it to belong to."""

    @classmethod
    def masks(cls, manifest: Object) -> bool:
        """Whether it is a Secret whose values the tool's own render hides."""
        return False

    def notes(self) -> Iterable[str]:
        """What to know about a render of it."""
        return ()

    def inputs(self) -> Iterable[tuple[Key, str | None]]:
        """The ConfigMaps and Secrets that its manifests are rendered from, each with the key."""
        return ()


class HelmApp(App):
    """The tool upgrades a Helm release."""

    @abstractmethod
    def options(self) -> helm.Options: ...


class SyncedApp(App):
    """The tool writes and prunes the objects itself."""

    @abstractmethod
    def methods(self, desired: Object, live: Object | None) -> list[Method]:
        """Each that fits the evidence. Raises UndecidedError for a manifest that it decodes."""

    @abstractmethod
    def skips(self, desired: Object, live: Object | None) -> bool: ...

    @abstractmethod
    def members(self) -> list[Key] | None:
        """The objects that its status lists, if that was seen."""

    @abstractmethod
    def prunes(self, live: Object) -> bool | None:
        """Whether it deletes this object once the manifests lack it. None: that cannot be read."""

    def hook(self, desired: Object) -> Hook | None:
        return None
