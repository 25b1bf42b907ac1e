"""The suffix that kustomize gives the name of a generated ConfigMap or Secret."""

import hashlib

from kubectl_rollsafe.kube import gojson, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes import contents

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
    """Long base64 is hashed with the line breaks that kustomize writes and the cluster drops."""
    if len(text) < _FOLD_WIDTH:
        return text
    return "".join(f"{text[at : at + _FOLD_WIDTH]}\n" for at in range(0, len(text), _FOLD_WIDTH))
