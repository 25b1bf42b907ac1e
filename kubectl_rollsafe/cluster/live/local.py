"""Live objects from a snapshot or from `kubectl get` output."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.api import Shrink
from kubectl_rollsafe.cluster.live import view
from kubectl_rollsafe.cluster.live.view import Live, OwnerIndex
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files import manifests, snapshots
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, resources, roundtrip, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.kube.selectors import Selector


class LocalLive(Live):
    """A file proves that an object is absent only if it holds that kind and that namespace."""

    def __init__(self, paths: Sequence[str], *, recursive: bool = False) -> None:
        documents = manifests.read(paths, recursive=recursive)
        headers = _headers(documents)
        if not documents and not headers:
            raise InputError(f"{', '.join(paths)}: there are no live objects in it")
        source = f"{'file' if len(paths) == 1 else 'files'} {', '.join(paths)}"
        self._hold(_unique(documents), source, headers)

    @classmethod
    def of(cls, snapshot: snapshots.Snapshot) -> "LocalLive":
        """Over objects that are in memory and already checked."""
        live = cls.__new__(cls)
        held = {objects.key(obj): obj for obj in snapshot.objects}
        live._hold(held, snapshot.header.source, [snapshot.header])
        return live

    def _hold(self, held: dict[Key, Object], source: str, headers: list[snapshots.Header]) -> None:
        self.source = source
        self.client = None
        self.namespace = None
        self.headers = headers
        self.gaps = [gap for header in headers for gap in header.unseen]
        self._has_all_namespaces = not headers or any(h.namespaces is None for h in headers)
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
        kind = resource.group_kind
        found = self._kinds.get(kind) if namespace is None else self._placed.get((kind, namespace))
        return [obj for obj in found or () if not selector or selector.matches(objects.labels(obj))]

    def secret_values(self) -> frozenset[bytes]:
        return secrets.values_in(self._kinds.get(secrets.SECRET, ()))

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

    def _require(self, resource: Resource, namespace: str | None) -> None:
        if any(header.lists(resource.group_kind, namespace or None) for header in self.headers):
            return
        if resource.group_kind not in self._kinds:
            what = str(resource)
        elif namespace and namespace not in self._namespaces:
            what = f"objects of namespace {namespace}"
        else:
            return
        settle = f"Add the {what} to --live, or take a `kubectl rollsafe snapshot`."
        raise UndecidedError(f"--live holds no {what}", settle)

    def _known_resources(self) -> dict[GroupKind, Resource]:
        defined = [resources.from_crd(crd) for crd in self._kinds.get(CRD, ())]
        known = {resource.group_kind: resource for resource in resources.builtin() + defined}
        for kind, (example, *_) in self._kinds.items():
            version = example["apiVersion"].rpartition("/")[2]
            plural, namespaced = resources.guess_plural(kind.kind), bool(objects.namespace(example))
            known.setdefault(kind, Resource(kind.group, version, kind.kind, plural, namespaced))
        return known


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
