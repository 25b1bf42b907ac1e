"""The contents of a ConfigMap or Secret as the API server returns them."""

import base64

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import objects, roundtrip, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Object

CONFIG_MAP = GroupKind("", "ConfigMap")
KINDS = ("ConfigMap", "Secret")
# Where the contents are.
FIELDS = (("data",), ("binaryData",), ("type",))


def texts(obj: Object, field: str) -> dict[str, str]:
    values = obj.get(field) or {}
    if not isinstance(values, dict) or not all(isinstance(v, str | None) for v in values.values()):
        raise InputError(f"{objects.key(obj)}: {field} must map names to strings")
    return {key: value or "" for key, value in values.items()}


def binaries(obj: Object) -> dict[str, bytes]:
    """A ConfigMap's `binaryData`, or a Secret's `data` with its `stringData` laid over it."""
    field = "data" if secrets.is_secret(obj) else "binaryData"
    encoded = texts(obj, field)
    if any(map(secrets.is_digest, [*encoded.values(), *texts(obj, "stringData").values()])):
        raise UndecidedError(
            f"the values of {objects.key(obj)} are withheld from the snapshot",
            "Run against the cluster.",
        )
    decoded = {}
    for key, text in encoded.items():
        try:
            decoded[key] = roundtrip.decode_base64(text)
        except ValueError:
            raise InputError(f"{objects.key(obj)}: {field}[{key!r}] is not base64") from None
    if secrets.is_secret(obj):
        decoded |= {key: text.encode() for key, text in texts(obj, "stringData").items()}
    return decoded


def in_base64(obj: Object) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in binaries(obj).items()}


def secret_type(secret: Object) -> str:
    return secret.get("type") or "Opaque"
