"""Live objects from a snapshot or from `kubectl get` output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.api import Shrink
from kubectl_rollsafe.cluster.live import view
from kubectl_rollsafe.cluster.live.view import Live, OwnerIndex
from kubectl_rollsafe.errors import Gap, InputError, Lack
from kubectl_rollsafe.files import manifests, snapshots
from kubectl_rollsafe.kube import (
    bookkeeping,
    gotypes,
    objects,
    resources,
    roundtrip,
    secrets,
    sight,
)
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators import secretcopies

_TAKE_A_SNAPSHOT = "Use a snapshot, which has every kind: `kubectl rollsafe snapshot -A --to FILE`."


class LocalLive(Live):
    """Objects from files, which show that one is absent only if they hold its kind there."""

    is_cluster = False

    def __init__(self, paths: Sequence[str], *, recursive: bool = False) -> None:
        documents = manifests.read(paths, recursive=recursive)
        headers = _headers(documents)
        if not documents and not headers:
            raise InputError(f"{', '.join(paths)}: there are no live objects in it")
        source = f"{'file' if len(paths) == 1 else 'files'} {', '.join(paths)}"
        self._hold(_unique(documents), source, headers)

    @classmethod
    def of(cls, snapshot: snapshots.Snapshot) -> "LocalLive":
        """A view of objects that are in memory and already checked."""
        live = cls.__new__(cls)
        held = {objects.key(obj): obj for obj in snapshot.objects}
        live._hold(held, snapshot.header.source, [snapshot.header])
        return live

    def _hold(self, held: dict[Key, Object], source: str, headers: list[snapshots.Header]) -> None:
        vars(self).clear()  # all that was worked out from other objects
        self.source = source
        self.client = None
        self.namespace = None
        self.headers = headers
        self.gaps = [gap for header in headers for gap in header.unseen]
        # One that was made from the output of `kubectl get` lists no kinds.
        self._snapshots = [header for header in headers if header.kinds]
        self._objects = held
        self._kinds: dict[GroupKind, list[Object]] = {}
        self._placed: dict[tuple[GroupKind, str], list[Object]] = {}
        for key, obj in self._objects.items():
            self._kinds.setdefault(key.group_kind, []).append(obj)
            self._placed.setdefault((key.group_kind, key.namespace), []).append(obj)
        self._namespaces = {key.namespace for key in self._objects}
        self._resources = self._known_resources()
        self._owned: dict[tuple[GroupKind, str], OwnerIndex] = {}

    @property
    def everything(self) -> Sequence[Object]:
        return tuple(self._objects.values())

    @property
    def index(self) -> Mapping[Key, Object]:
        return self._objects

    @property
    def minor(self) -> int | None:
        return next((header.minor for header in self.headers), None)

    def resources(self) -> Sequence[Resource]:
        return tuple(self._resources.values())

    def resource_for(self, kind: GroupKind) -> Resource | None:
        return self._resources.get(kind)

    def resource(self, api_version: str, kind: str) -> Resource | None:
        group, _, version = api_version.rpartition("/")
        found = self.resource_for(GroupKind(group, kind))
        return found and replace(found, version=version)

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        found = self._objects.get(Key(*resource.group_kind, namespace, name))
        if found is None:
            self._require(resource, namespace)
        return found

    def list(
        self,
        resource: Resource,
        namespace: str | None,
        selector: Selector | None = None,
        shrink: Shrink | None = None,
    ) -> Sequence[Object]:
        namespace = namespace if resource.namespaced else None
        self._require(resource, namespace)
        return self._held(resource.group_kind, namespace, selector)

    def every(
        self, kind: GroupKind, namespace: str | None, selector: Selector | None = None
    ) -> Sequence[Object]:
        resource = self.resource_for(kind)
        namespace = None if resource and not resource.namespaced else namespace
        if gap := self._shortfall(kind, namespace):
            sight.record(gap)
        return self._held(kind, namespace, selector)

    def secret_values(self, beside: Sequence[Key] = ()) -> frozenset[bytes]:
        return secrets.values_in(self._kinds.get(secrets.SECRET, ()))

    def reveal(self, known: Iterable[Object]) -> None:
        is_withheld = any(header.salt for header in self.headers)
        if is_withheld and (found := secretcopies.revealed(self._objects, known)):
            self._hold(self._objects | found, self.source, self.headers)

    def children(self, resource: Resource, owner: Object) -> Sequence[Object]:
        where = (resource.group_kind, objects.namespace(owner))
        if where not in self._owned:
            self._owned[where] = view.index_by_owner(self.list(resource, where[1]))
        return view.owned_by(self._owned[where], owner)

    def homes(self, key: Key) -> set[str]:
        everywhere = self._namespaces - {""}
        if len(everywhere) == 1:
            return everywhere
        return {home for home in everywhere if key._replace(namespace=home) in self._objects}

    def _held(
        self, kind: GroupKind, namespace: str | None, selector: Selector | None
    ) -> Sequence[Object]:
        found = self._kinds.get(kind) if namespace is None else self._placed.get((kind, namespace))
        return [obj for obj in found or () if not selector or selector.matches(objects.labels(obj))]

    def _require(self, resource: Resource, namespace: str | None) -> None:
        """Raises unless the files are known to hold all of the kind there, or do hold some."""
        kind = resource.group_kind
        if any(header.lists(kind, namespace or None) for header in self.headers):
            return
        if kind not in self._kinds or (namespace and namespace not in self._namespaces):
            gap = self._shortfall(kind, namespace or None)
            raise sight.failed(gap or _unlisted(kind, f"--live holds no {resource}"))

    def _shortfall(self, kind: GroupKind, namespace: str | None) -> Gap | None:
        """Why the files may lack some objects of the kind there. None if they have all."""
        resource = self.resource_for(kind)
        name = str(resource or kind)
        listing = [header for header in self._snapshots if header.lists(kind, None)]
        if not listing and (refused := self._refusal(kind)):
            reason = f"the snapshot holds no {name}: {refused.reason}"
            return Gap(str(kind), reason, "Take it again, as a user who may list them.")
        if not self._snapshots:
            if kind not in self._kinds:
                return _unlisted(kind, f"--live holds no {name}")
            is_absent = namespace and namespace not in self._namespaces
            return (
                _unlisted(kind, f"--live holds no objects of namespace {namespace}")
                if is_absent
                else None
            )
        if resource is None or not (listing or self._is_served(resource)):
            return None
        # A custom resource that a snapshot does not list was added to it by hand.
        if not listing and (kind not in self._kinds or gotypes.of(self._kinds[kind][0])):
            return Gap(str(kind), f"--live holds no full list of {name}", _TAKE_A_SNAPSHOT)
        scopes = [header.namespaces for header in listing or self._snapshots]
        if not resource.namespaced or any(each is None or namespace in each for each in scopes):
            return None
        what = f"objects of namespace {namespace}" if namespace else f"{name} of other namespaces"
        return Gap(str(kind), f"--live holds no {what}", _TAKE_A_SNAPSHOT)

    def _refusal(self, kind: GroupKind) -> Gap | None:
        """The snapshot's gap for this kind, if it could not list it or its API did not answer."""
        for gap in self.gaps:
            group, slash, _ = gap.what.rpartition("/")
            if gap.what == str(kind) or (slash and group == kind.group):
                return gap
        return None

    def _is_served(self, resource: Resource) -> bool:
        """Whether the cluster would serve it: not so for a built-in kind that is newer."""
        gotype = gotypes.of({"apiVersion": resource.api_version, "kind": resource.kind}, self.minor)
        return gotype is None or (
            self.minor is not None and gotype.minor <= max(self.minor, gotypes.MINORS[0])
        )

    def _known_resources(self) -> dict[GroupKind, Resource]:
        defined = [resources.from_crd(crd) for crd in self._kinds.get(CRD, ())]
        known = {resource.group_kind: resource for resource in resources.builtin() + defined}
        for kind, (example, *_) in self._kinds.items():
            version = objects.version(example)
            plural, namespaced = resources.guess_plural(kind.kind), bool(objects.namespace(example))
            known.setdefault(kind, Resource(kind.group, version, kind.kind, plural, namespaced))
        return known


def _unlisted(kind: GroupKind, reason: str) -> Gap:
    return Gap(str(kind), reason, _TAKE_A_SNAPSHOT, lack=Lack.LISTING)


def _headers(documents: Sequence[manifests.Document]) -> list[snapshots.Header]:
    lists = {id(d.list_metadata): d for d in documents if d.list_metadata}
    return [h for d in lists.values() if (h := snapshots.header(d.list_metadata, d.origin))]


def _unique(documents: Sequence[manifests.Document]) -> dict[Key, Object]:
    namespaced = {resource.group_kind for resource in resources.builtin() if resource.namespaced}
    found: dict[Key, manifests.Document] = {}
    for document in documents:
        obj = document.obj
        _check_shape(document)
        if objects.group_kind(obj) in namespaced and not objects.namespace(obj):
            obj = objects.with_value(obj, ("metadata", "namespace"), "default")
        earlier = found.setdefault(objects.key(obj), replace(document, obj=obj))
        # Overlapping dumps repeat an object; only two different ones leave a doubt.
        stripped = bookkeeping.stripped
        if earlier.obj is not obj and stripped(earlier.obj) != stripped(obj):
            raise InputError(
                f"{document.origin}: {objects.key(obj)} differs from the one at {earlier.origin}"
            )
    return {key: document.obj for key, document in found.items()}


def _check_shape(document: manifests.Document) -> None:
    if gotype := gotypes.of(document.obj):
        try:
            roundtrip.through(bookkeeping.unmanaged(document.obj), gotype)
        except roundtrip.DecodeError as error:
            raise InputError(f"{document.origin}: {objects.key(document.obj)}: {error}") from error
