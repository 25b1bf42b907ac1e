"""Whether a resource's status says that it is worse off than before, in the usual conventions."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.kube import gotypes
from kubectl_rollsafe.kube.objects import Key, Object

_BAD = re.compile("not|unready|unavailable|unhealthy|error|fail|degraded|stalled|invalid", re.I)
_GOOD = re.compile(
    "ready|available|healthy|running|succe|reconciled|synced|green|active|online|^ok$", re.I
)
_STATE_FIELD = re.compile("(phase|state|status|health)$", re.I)
_READY_FIELD = re.compile("ready|available|healthy", re.I)


def declines(recording: Recording) -> dict[Key, str]:
    """For each custom resource that the operator's first start left less ready, the first sign."""
    start, hidden = recording.start.index, recording.secret_filter
    state = recording.runs[0].state if recording.runs else {}
    pairs = ((k, start.get(k), state.get(k)) for k in recording.writes)
    signs = ((k, decline(a, b, hidden.value)) for k, a, b in pairs if a and b and not gotypes.of(a))
    return {key: hidden.text(sign) for key, sign in signs if sign}


def decline(before: Object, after: Object, shown: Callable[[Any], Any]) -> str | None:
    """The first sign of it, in a few words. `shown` gives what may be printed of a value."""
    old, new = _status(before), _status(after)
    return next(chain(_conditions(old, new), _fields(old, new, shown)), None)


def messages(resource: Object) -> list[str]:
    """The operator's own words on what is wrong with the resource."""
    status = _status(resource)
    ailing = (c for c in _listed(status) if (c.get("status") == "True") == _is_bad(c.get("type")))
    said = (each.get(field) for each in (*ailing, status) for field in ("message", "error"))
    return [text for text in said if text and isinstance(text, str)]


def _status(resource: Object) -> Object:
    status = resource.get("status")
    return status if isinstance(status, dict) else {}


def _listed(status: Object) -> list[Object]:
    listed = status.get("conditions")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _conditions(old: Object, new: Object) -> Iterator[str]:
    was, now = _statuses(old), _statuses(new)
    for name in was | now:
        if _BAD.search(name):
            is_worse = now.get(name) == "True" != was.get(name)
        else:
            is_lost = was[name] == "True" != now.get(name) if name in was else now[name] == "False"
            is_worse = is_lost and _is_good(name)
        if is_worse:
            yield f"its condition {name} is {now.get(name, 'gone')}"


def _statuses(status: Object) -> dict[str, str]:
    return {str(each.get("type")): str(each.get("status")) for each in _listed(status)}


def _fields(old: Object, new: Object, shown: Callable[[Any], Any]) -> Iterator[str]:
    for name in old | new:
        was, now = old.get(name), new.get(name)
        if _STATE_FIELD.search(name) and was != now:
            is_worse = not _is_good(now) if _is_good(was) else _is_bad(now) and not _is_bad(was)
        else:
            fell = isinstance(was, int) and isinstance(now, int | None) and (now or 0) < was
            is_worse = fell and bool(_READY_FIELD.search(name)) and not _is_bad(name)
        if is_worse:
            yield f"status.{name} went from {shown(was)} to {shown(now)}"


def _is_good(value: Any) -> bool:
    return isinstance(value, str) and bool(_GOOD.search(value)) and not _is_bad(value)


def _is_bad(value: Any) -> bool:
    return isinstance(value, str) and bool(_BAD.search(value))
