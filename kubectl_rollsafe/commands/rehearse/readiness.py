"""Whether a resource's status says that it is worse off than before, in the usual conventions."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from kubectl_rollsafe.kube.objects import Object

_BAD = re.compile("not|unready|unavailable|unhealthy|error|fail|degraded|stalled|invalid", re.I)
_GOOD = re.compile(
    "ready|available|healthy|running|succe|reconciled|synced|green|active|online|^ok$", re.I
)
_STATE_FIELD = re.compile("(phase|state|status|health)$", re.I)
_READY_FIELD = re.compile("ready|available|healthy", re.I)


def decline(before: Object, after: Object, shown: Callable[[Any], Any]) -> str | None:
    """The first sign of it, in a few words. `shown` gives what may be printed of a value."""
    old, new = (obj.get("status") for obj in (before, after))
    old, new = (status if isinstance(status, dict) else {} for status in (old, new))
    return next(chain(_conditions(old, new), _fields(old, new, shown)), None)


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
    listed = status.get("conditions")
    conditions = (c for c in listed if isinstance(c, dict)) if isinstance(listed, list) else ()
    return {str(condition.get("type")): str(condition.get("status")) for condition in conditions}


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
