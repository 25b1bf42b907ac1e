"""Which live objects the user means: TYPE[/NAME] arguments, a namespace and a selector."""

from collections.abc import Sequence
from dataclasses import dataclass

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.selectors import Selector


@dataclass(frozen=True)
class Target:
    resource: Resource
    name: str | None = None

    def __str__(self) -> str:
        return f"{self.resource}/{self.name}" if self.name else str(self.resource)


@dataclass(frozen=True)
class Scope:
    """The namespace, selector and named objects that a command is asked about."""

    # None is every namespace.
    namespace: str | None
    selector: Selector | None = None
    # With none, the command picks its own kinds.
    targets: tuple[Target, ...] = ()

    @classmethod
    def parse(
        cls, live: Live, words: Sequence[str], namespace: str | None, selector: Selector | None
    ) -> "Scope":
        return cls(namespace, selector, tuple(_targets(live, words)))

    def selects(self, obj: Object) -> bool:
        return self.selector is None or self.selector.matches(objects.labels(obj))

    def covers(self, obj: Object) -> bool:
        """Whether a target names the object, if there are targets."""
        kind, name = objects.group_kind(obj), objects.name(obj)
        fitting = (t.resource.group_kind == kind and t.name in (None, name) for t in self.targets)
        return not self.targets or any(fitting)

    def named(self, live: Live) -> tuple[list[Object], list[Gap]]:
        """The objects that the targets name. One that does not exist is an input error."""
        found: list[Object] = []
        unseen = []
        for target in self.targets:
            try:
                found += self._read(live, target)
            except UndecidedError as error:
                if target.name and live.client is None:
                    raise self._missing(target) from error
                unseen.append(error.gap(str(target)))
        return list({objects.key(obj): obj for obj in found}.values()), unseen

    def _read(self, live: Live, target: Target) -> Sequence[Object]:
        resource = target.resource
        if target.name is None:
            return live.list(resource, self.namespace, self.selector)
        if self.namespace or not resource.namespaced:
            home = self.namespace if resource.namespaced else ""
            found = list(filter(None, [live.get(resource, home or "", target.name)]))
        else:
            found = [obj for obj in live.list(resource, None) if objects.name(obj) == target.name]
        if not found:
            raise self._missing(target)
        return found

    def _missing(self, target: Target) -> InputError:
        placed = self.namespace and target.resource.namespaced
        return InputError(
            f"{target} was not found{f' in namespace {self.namespace}' if placed else ''}"
        )


def _targets(live: Live, words: Sequence[str]) -> list[Target]:
    """As kubectl: `a/x b/y`, `a,b`, or `a x y`; and also `a b`, where `b` is a type."""
    targets: list[Target] = []
    types: list[Resource] = []
    for word in words:
        kinds, slash, name = word.partition("/")
        if slash and not name:
            raise InputError(f"{word!r} has no name after the slash")
        if types and not slash and not resources.resolve(word.partition(",")[0], live.resources()):
            targets = [t for t in targets if t.name or t.resource not in types]
            targets += [Target(resource, word) for resource in types]
            continue
        named = [live.resolve(kind) for kind in kinds.split(",")]
        targets += [Target(resource, name or None) for resource in named]
        types = [] if slash else named
    return targets
