"""Which of the API server's answers turn a write down, and the fields that they blame."""

import re

from kubectl_rollsafe.cluster.status import ApiError
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.causes import Cause, Reason

# A redirect, a login, a missing route, a timeout, expiry or throttling says nothing about a write.
_NO_VERDICT = (*range(300, 400), 401, 404, 408, 410, 429)


def is_refusal(error: ApiError) -> bool:
    """Whether the answer is the server's verdict on the write, and no passing fault."""
    if error.code >= 500:
        # Server-side apply answers so for a manifest that does not fit the schema.
        return "failed to create typed patch object" in error.message
    return error.code not in _NO_VERDICT


def causes(error: ApiError) -> tuple[Cause, ...]:
    """A cause for each field that the server's Status blames."""
    found = []
    for detail in error.causes:
        message = detail.get("message") or ""
        reason, manager = Reason.INVALID, None
        if detail.get("reason") == "FieldManagerConflict":
            reason, manager = Reason.CONFLICT, next(iter(re.findall('"(.*?)"', message)), None)
        elif "immutable" in message:
            reason = Reason.IMMUTABLE
        note = message.partition("\n")[0]
        found.append(Cause(path(detail.get("field") or ""), reason, manager=manager, note=note))
    return tuple(found)


def path(field: str) -> paths.Path:
    try:
        return paths.parse(field)
    except InputError:
        return (field,) if field else ()
