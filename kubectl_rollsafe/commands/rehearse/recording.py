"""A finished rehearsal, arranged for those who judge it."""

import base64
import json
from collections.abc import Iterable, Sequence
from functools import cached_property

from kubectl_rollsafe.cluster import owners, podowners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour, Profile
from kubectl_rollsafe.sandbox.plan import ObjectLog, Result, Run

# A judgment: anything shorter turns up in ordinary words.
_SHORTEST_SECRET = 4


class Recording:
    def __init__(
        self, record: Result, live: Live, profiles: ProfileResolver, secret_values: Iterable[bytes]
    ) -> None:
        self.record = record
        self.copy = record.copy
        self.upgrade = record.upgrade
        self.runs: Sequence[Run] = [r for r in (record.upgrade, record.probe, record.retry) if r]
        self.live = live
        self._resolver = profiles
        self._profiles: dict[Key, Profile | None] = {}
        self.workloads = podowners.workloads(record.copy)
        self._secret_values = set(secret_values)

    def history(self, key: Key, run: Run | None = None) -> ObjectLog:
        return (run or self.upgrade).histories.get(key) or ObjectLog()

    def behaviour(self, obj: Object) -> Behaviour:
        profile = self._profile(obj)
        return profile.behaviour(obj) if profile else Behaviour()

    def about(self, obj: Object) -> Item:
        profile = self._profile(obj)
        return Item.about(
            obj,
            owner=owners.top_owner(self.live, obj),
            profile=profile.name if profile else None,
            evidence=Evidence.REHEARSAL,
        )

    def _profile(self, obj: Object) -> Profile | None:
        key = objects.key(obj)
        if key not in self._profiles:
            self._profiles[key] = self._resolver.pick(obj)
        return self._profiles[key]

    def scrubbed(self, text: str) -> str:
        """Text from the operator or the server, less the Secret values that they may quote."""
        for spelling in self._secret_spellings:
            text = text.replace(spelling, "(secret)")
        return text

    @cached_property
    def _secret_spellings(self) -> list[str]:
        held = [
            obj for state in (self.copy, *(r.state for r in self.runs)) for obj in state.values()
        ]
        for history in (h for run in self.runs for h in run.histories.values()):
            writes = filter(None, (*history.changes, history.refused))
            held += [o for w in writes for o in (w.body, w.result) if isinstance(o, dict)]
        found = (secrets.values(obj) for obj in held if objects.group_kind(obj) == secrets.SECRET)
        values = self._secret_values.union(*(each.values() for each in found))
        spellings = {spelling for value in values for spelling in _spellings(value)}
        return sorted((s for s in spellings if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)


def _spellings(value: bytes) -> list[str]:
    text = value.decode(errors="replace")
    lines = [line.strip() for line in text.splitlines()]
    return [text, json.dumps(text)[1:-1], base64.b64encode(value).decode(), *lines]
