"""The rules for labels, annotations and label selectors."""

from collections.abc import Iterator

from kubectl_rollsafe.kube import names
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.server.refusals import Problem

ANNOTATION_LIMIT = 256 * 1024


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def annotations_fit(annotations: dict[str, str]) -> bool:
    return sum(size(key) + size(str(text)) for key, text in annotations.items()) <= ANNOTATION_LIMIT


def problems(metadata: Object, at: Path) -> Iterator[Problem]:
    yield from label_problems(metadata.get("labels") or {}, (*at, "labels"))
    annotations = metadata.get("annotations") or {}
    for key in annotations:
        if not names.is_label_key(key.lower()):
            yield (*at, "annotations", key), "is not a valid annotation key"
    if not annotations_fit(annotations):
        largest = max(annotations, key=lambda key: len(annotations[key]))
        yield (*at, "annotations", largest), f"takes the annotations over {ANNOTATION_LIMIT} bytes"
    owners = metadata.get("ownerReferences") or ()
    if sum(bool(owner.get("controller")) for owner in owners) > 1:
        yield (*at, "ownerReferences"), "may name only one controller"


def label_problems(labels: dict[str, str], at: Path) -> Iterator[Problem]:
    for key, value in labels.items():
        if not names.is_label_key(key):
            yield (*at, key), "is not a valid label key"
        if not names.is_label_value(value):
            rule = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
            yield (*at, key), f"is not a valid label value: {rule}"


def selector_problems(selector: Object, at: Path) -> Iterator[Problem]:
    yield from label_problems(selector.get("matchLabels", {}), (*at, "matchLabels"))
    for position, expression in enumerate(selector.get("matchExpressions", ())):
        where = (*at, "matchExpressions", position)
        takes_values = expression["operator"] in ("In", "NotIn")
        if not takes_values and expression["operator"] not in ("Exists", "DoesNotExist"):
            yield (*where, "operator"), "is not a selector operator"
        elif takes_values != ("values" in expression):
            yield (*where, "values"), "must be given for In and NotIn, and only for them"
