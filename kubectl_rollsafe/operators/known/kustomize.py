"""The suffix that kustomize gives the name of a generated ConfigMap or Secret."""

import hashlib
import re
from collections.abc import Iterator

from kubectl_rollsafe.kube import gojson, objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes import contents, readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.vendor import Recipe, Vendor

_WITHOUT_VOWELS = str.maketrans("013ae", "ghkmt")
_SUFFIX_LENGTH = 10
_FOLD_WIDTH = 70


def suffix(obj: Object) -> str:
    # kustomize means to hash the name too, but looks for it in the wrong place.
    members: Object = {"kind": obj.get("kind"), "name": ""}
    binaries = {key: _folded(text) for key, text in contents.in_base64(obj).items()}
    if secrets.is_secret(obj):
        members |= {"data": binaries, "type": contents.secret_type(obj)}
    else:
        members["data"] = contents.texts(obj, "data") or ""
        if binaries:
            members["binaryData"] = binaries
    digest = hashlib.sha256(gojson.dumps(members).encode()).hexdigest()
    return digest[:_SUFFIX_LENGTH].translate(_WITHOUT_VOWELS)


def _folded(text: str) -> str:
    """Long base64 with the line breaks that kustomize hashes, and the cluster drops."""
    if len(text) < _FOLD_WIDTH:
        return text
    return "".join(f"{text[at : at + _FOLD_WIDTH]}\n" for at in range(0, len(text), _FOLD_WIDTH))


def check(subject: Subject) -> Iterator[Reading]:
    live = subject.live
    found = re.search("-([2456789bcdfghkmt]{10})$", objects.name(live))
    if not found or objects.group_kind(live) not in podspecs.CONFIG:
        return

    def judge(reading: Reading) -> Reading:
        reading = reading.against(suffix(live))
        if reading.state == State.MATCH:
            return reading
        # Kubernetes' own revision hashes are spelled with these characters alone.
        if set(found[1]) <= set("456789bcdf"):
            return reading.opaque("Either it was edited, or the suffix is not kustomize's.")
        return reading.noting("It was edited after kustomize named it.")

    def predict(reading: Reading) -> Reading:
        if not (edited := subject.upcoming(live)):
            return reading
        moves = readings.moves_under(live, edited, contents.FIELDS)
        return reading.becoming(suffix(edited), moves)

    reading = Reading("kustomize", "metadata.name", decides=False).holding(found[1])
    yield readings.measure(reading, judge, predict)


VENDOR = Vendor(
    recipes={"kustomize": Recipe(contents.KINDS, lambda obj, _: suffix(obj))}, checks=(check,)
)
