"""What the API server logs, and how to follow that log while it grows."""

import json
import mmap
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.plane.controlplane import CONTROLLERS, STAND_IN
from kubectl_rollsafe.sandbox.sharing import Parts

# The user of each event that comes from a ServiceAccount: only operators have tokens.
OPERATOR = "operator"
# The subresources through which the API server itself would reach a pod.
CONNECTIONS = ("exec", "attach", "portforward", "log", "proxy")
_WRITES = ["create", "update", "patch", "delete", "deletecollection"]
_ACCOUNTS = "system:serviceaccounts"
_EVENTS = [{"group": "", "resources": ["events"]}, {"group": "events.k8s.io"}]
# Sent as creates, though they store nothing.
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_REVIEWS = [
    {"group": "", "resources": ["serviceaccounts/token"]},
    *({"group": group} for group in _REVIEW_GROUPS),
]
_CONNECTING = [f"{kind}/{each}" for kind in ("pods", "services", "nodes") for each in CONNECTIONS]
_CONNECTS = {"level": "Metadata", "resources": [{"group": "", "resources": _CONNECTING}]}
_ANSWERED = {"level": "Metadata", "omitStages": ["RequestReceived"]}
RULES: list[Object] = [
    {"level": "None", "resources": _EVENTS},
    {**_ANSWERED, "userGroups": [_ACCOUNTS], "resources": _REVIEWS},
    {"level": "None", "resources": _REVIEWS},
    {**_CONNECTS, "userGroups": [_ACCOUNTS]},
    {"level": "RequestResponse", "users": [CONTROLLERS, STAND_IN], "verbs": _WRITES},
    {"level": "RequestResponse", "userGroups": [_ACCOUNTS], "verbs": _WRITES},
    {**_ANSWERED, "userGroups": [_ACCOUNTS]},
    {"level": "None"},
]
# The server gives up on a request after 60 s.
_LOST_SECONDS = 70
# A judgment: shared parts are never forgotten, so an object that is written more often has none.
_SHARED_WRITES = 20


@dataclass(frozen=True)
class Event:
    """One request. `began` and `ended` are line numbers, and so give the order of things."""

    user: str
    # The address that it came from, which tells operators apart.
    source: str
    began: int
    ended: int
    time: float
    verb: str
    path: str
    query: dict[str, str]
    # The words of an exec.
    command: tuple[str, ...]
    group: str
    version: str
    plural: str
    namespace: str
    name: str
    subresource: str
    # With its `code`; for a refusal, also the reason.
    status: Object
    body: Any
    answer: Object
    # Whether RBAC refused it. Admission answers 403 too.
    is_forbidden: bool

    @property
    def code(self) -> int:
        return int(self.status.get("code", 500))

    @property
    def is_write(self) -> bool:
        return self.verb in _WRITES and self.subresource not in CONNECTIONS and not self.is_review

    @property
    def is_review(self) -> bool:
        is_token = (self.plural, self.subresource) == ("serviceaccounts", "token")
        return is_token or self.group in _REVIEW_GROUPS


class AuditLog:
    """Follows the file at `path`. The objects in its events are made of `parts`."""

    def __init__(self, path: Path, parts: Parts) -> None:
        self._path = path
        self._parts = parts
        self._offset = 0
        self._writes: Counter[Hashable] = Counter()
        self._lines = 0
        # Writes that have arrived and are not yet logged as answered: their line, and when read.
        self._open: dict[str, tuple[int, float]] = {}

    @property
    def has_open_writes(self) -> bool:
        return bool(self._open)

    def events(self) -> Iterator[Event]:
        """The requests logged since the last call. A write comes once, when answered."""
        end = self._path.stat().st_size
        with self._path.open("rb") as log:
            log.seek(self._offset)
            while self._offset < end and (line := log.readline()).endswith(b"\n"):
                self._offset += len(line)
                self._lines += 1
                if event := self._take(json.loads(line.decode(errors="replace"))):
                    yield event
        self._free()
        if any(time.monotonic() - since > _LOST_SECONDS for _, since in self._open.values()):
            raise SandboxError("the sandbox's API server took a write and never logged its outcome")

    def _free(self) -> None:
        """Makes a hole of what has been read. The server only appends, and does not notice."""
        if length := self._offset - self._offset % mmap.PAGESIZE:
            with suppress(OSError), self._path.open("r+b") as log:
                mmap.mmap(log.fileno(), length).madvise(mmap.MADV_REMOVE)

    def _take(self, entry: Object) -> Event | None:
        target = entry.get("objectRef") or {}
        if entry["stage"] == "RequestReceived" and target.get("subresource") not in CONNECTIONS:
            self._open[entry["auditID"]] = (self._lines, time.monotonic())
            return None
        path, _, query = entry["requestURI"].partition("?")
        parameters = parse_qsl(query)
        user, body, answer = entry["user"], entry.get("requestObject"), entry.get("responseObject")
        subject = (target.get("resource"), target.get("namespace"), target.get("name"))
        self._writes[subject] += answer is not None
        shared = self._parts.shared if self._writes[subject] <= _SHARED_WRITES else dict
        return Event(
            user=OPERATOR if _ACCOUNTS in user.get("groups", ()) else user["username"],
            source=entry["sourceIPs"][-1],
            began=self._open.pop(entry["auditID"], (self._lines,))[0],
            ended=self._lines,
            time=datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp(),
            verb=entry["verb"],
            path=path,
            query=dict(parameters),
            command=tuple(value for name, value in parameters if name == "command"),
            group=target.get("apiGroup", ""),
            version=target.get("apiVersion", ""),
            plural=target.get("resource", ""),
            namespace="" if target.get("resource") == "namespaces" else target.get("namespace", ""),
            name=target.get("name", ""),
            subresource=target.get("subresource", ""),
            status=entry.get("responseStatus") or {},
            body=shared(body) if isinstance(body, dict) else body,
            answer=shared(answer) if isinstance(answer, dict) else {},
            is_forbidden=_is_forbidden(entry),
        )


def _is_forbidden(entry: Object) -> bool:
    status = entry.get("responseStatus") or {}
    decision = (entry.get("annotations") or {}).get("authorization.k8s.io/decision")
    escalates = "attempting to grant RBAC permissions" in status.get("message", "")
    return status.get("code") == 403 and (decision == "forbid" or escalates)
