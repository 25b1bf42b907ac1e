"""The one place where Secret values leave a report. When unsure, it hides."""

from dataclasses import replace
from typing import Any

from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.timeline import Timeline
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object

# Not base64, so the API server refuses a masked patch and cannot store this as a value.
HIDDEN = "(hidden)"
CHANGED = "(hidden, changed)"

_VALUE_FIELDS = ("data", "stringData")


def masked(report: Report) -> Report:
    return replace(report, items=tuple(map(_item, report.items)))


def _item(item: Item) -> Item:
    item = replace(item, timeline=Timeline(None))  # it holds the objects whole
    if item.key.group_kind != secrets.SECRET:
        if not item.verdict.secret_causes:
            return item
        return item.explained(*(_hidden(c) if c.path[:1] == ("data",) else c for c in item.causes))
    before, after = item.before or {}, item.after or {}
    verdict = replace(
        item.verdict,
        causes=tuple(c if _is_plain(c, before, after) else _hidden(c) for c in item.causes),
        before=item.before and _object(before, before),
        after=item.after and _object(after, before),
    )
    patch = item.patch and replace(item.patch, body=_body(item.patch.body, before))
    return replace(item, verdict=verdict, patch=patch)


def _is_plain(cause: Cause, *forms: Object) -> bool:
    match cause.path:
        case ("metadata", "annotations", str(name)):
            texts = [str(value) for value in (cause.before, cause.after) if value is not None]
            holds = (secrets.may_hold_values(name, text, f) for text in texts for f in forms)
            return not any(holds)
        case ("metadata", "labels" | "ownerReferences" | "finalizers", *_) | (
            "type" | "immutable",
        ):
            return True
    return False


def _hidden(cause: Cause) -> Cause:
    before = None if cause.before is None else HIDDEN
    after = None if cause.after is None else CHANGED if before else HIDDEN
    return replace(cause, before=before, after=after)


def _body(body: Any, before: Object) -> Any:
    if isinstance(body, dict):
        return _object(body, before)
    # A JSON patch: any operation may carry a value.
    return [step | {"value": HIDDEN} if "value" in step else step for step in body]


def _object(secret: Object, before: Object) -> Object:
    result = {k: v for k, v in secret.items() if k not in _VALUE_FIELDS}
    old, new = secrets.values(before), secrets.values(secret)
    data = {
        name: None if value is None else _stand_in(old.get(name), new.get(name))
        for field in _VALUE_FIELDS
        if isinstance(secret.get(field), dict)
        for name, value in secret[field].items()
    }
    if data or "data" in secret:
        result["data"] = data or None
    for name, text in objects.annotations(secret).items():
        if text and any(secrets.may_hold_values(name, text, form) for form in (secret, before)):
            stand_in = _stand_in(objects.annotations(before).get(name), text)
            result = objects.with_value(result, ("metadata", "annotations", name), stand_in)
    return result


def _stand_in(old: Any, new: Any) -> str:
    return HIDDEN if old is None or old == new else CHANGED
