"""The sandbox's objects as the audit log shows them, with no request to the server."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_rollsafe.kube import addresses, objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object

# A judgment: how many writes to one object may overtake each other on their way to the log.
_KEPT_VERSIONS = 4


class _Version(NamedTuple):
    number: int
    # The line of the log from which it is known to have been stored.
    since: int
    obj: Object


class Mirror:
    """Keeps the last few versions of each object that is noted."""

    def __init__(self) -> None:
        # Every Pod and Service that has ever had an address.
        self.holders: defaultdict[str, set[Key]] = defaultdict(set)
        self._versions: dict[Key, list[_Version]] = {}
        self._keys: defaultdict[GroupKind, set[Key]] = defaultdict(set)
        self._gone: set[str] = set()

    def note(self, obj: Object, since: int = 0) -> bool:
        """Keeps this version of the object, and returns whether it is new."""
        key, number = objects.key(obj), _number(obj)
        versions = self._versions.setdefault(key, [])
        self._keys[key.group_kind].add(key)
        same = [version for version in versions if version.number == number]
        others = [version for version in versions if version.number != number]
        version = _Version(number, min([since, *(each.since for each in same)]), obj)
        versions[:] = sorted([*others, version], key=lambda each: each.number)[-_KEPT_VERSIONS:]
        for address in addresses.of(obj):
            self.holders[address].add(key)
        return not same

    def note_gone(self, obj: Object) -> None:
        self._gone.add(objects.uid(obj))

    def last(self, key: Key) -> Object | None:
        """The object's latest version, even if it is gone."""
        return self._versions[key][-1].obj if key in self._versions else None

    def get(self, key: Key) -> Object | None:
        obj = self.last(key)
        return None if obj is None or objects.uid(obj) in self._gone else obj

    def before(self, key: Key, line: int, answer: Object) -> Object | None:
        """The version that a write found, which began at `line` of the log.

        A reaction to the write may have been logged first.
        """
        limit = _number(answer) or float("inf")
        earlier = [v for v in self._versions.get(key, ()) if v.since < line and v.number <= limit]
        return earlier[-1].obj if earlier else None

    def existing(self) -> Iterator[Object]:
        return filter(None, map(self.get, self._versions))

    def of_kind(self, kind: GroupKind, namespace: str | None = None) -> list[Object]:
        keys = (key for key in self._keys.get(kind, ()) if namespace in (None, key.namespace))
        return list(filter(None, map(self.get, sorted(keys))))

    def kinds(self) -> set[GroupKind]:
        return set(self._keys)


def _number(obj: Object) -> int:
    """Its resource version as a number. With one etcd, those are in order."""
    return int(objects.dig(obj, "metadata", "resourceVersion") or 0)
