"""The digest that Stakater Reloader writes into a pod template when a config changes."""

import hashlib
import re

from kubectl_rollsafe.kube import secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.hashes import contents

# The two places in a template where it puts one.
VARIABLE = re.compile("STAKATER_.*_(CONFIGMAP|SECRET)")
RELOADED_FROM = "reloader.stakater.com/last-reloaded-from"


def digest(obj: Object) -> str:
    if secrets.is_secret(obj):
        pairs = [key.encode() + b"=" + value for key, value in contents.binaries(obj).items()]
    else:
        texts = [*contents.texts(obj, "data").items(), *contents.in_base64(obj).items()]
        pairs = [f"{key}={value}".encode() for key, value in texts]
    return hashlib.sha1(b";".join(sorted(pairs)), usedforsecurity=False).hexdigest()


def variable(kind: str, name: str) -> str:
    """The environment variable that holds the digest of this ConfigMap or Secret."""
    return f"STAKATER_{re.sub('[^A-Z0-9]+', '_', name.upper()).lstrip('_')}_{kind.upper()}"
