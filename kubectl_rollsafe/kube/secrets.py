"""Secret values: where they hide, and what stands in for them in a snapshot.

A stand-in is `rollsafe-withheld:SALT:HASH`, and can be checked against a value with nothing else at
hand. A digest is its base64, which is valid Secret data.
"""

import base64
import hashlib
import hmac
import json
import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from kubectl_rollsafe.kube import gotypes, lastapplied, objects
from kubectl_rollsafe.kube.objects import GroupKind, Object

SECRET = GroupKind("", "Secret")
# The fields of a Secret that each hold one word, which is none of its values.
PLAIN_FIELDS = ("apiVersion", "kind", "type", "immutable")

Prefixes = tuple[str, ...]

# Eighteen bytes, so its base64 is the start of every digest's.
MARK = "rollsafe-withheld:"
_ENCODED_MARK = base64.b64encode(MARK.encode()).decode()
STAND_IN = re.compile(rf"({MARK}\w{{,32}}:(?:[0-9a-f]{{24}}z|[0-9a-f]{{64}}))")
# The hash takes in one of this many numbers, which is not kept. So it costs one scrypt to make,
# and all of them to rule out a guess.
_PEPPERS = 48
# It gives equal values the same salt and pepper, and ends with the process.
_RUN_KEY = os.urandom(32)
# The prefix of Kubernetes' own annotations on a token Secret.
_ACCOUNT_ANNOTATIONS = "kubernetes.io/service-account."
# A judgment: shorter than any encoded copy of an object, longer than a flag, count or name.
_SHORT_ANNOTATION = 48


def is_secret(obj: Object) -> bool:
    return objects.group_kind(obj) == SECRET


def decoded(value: Any) -> bytes:
    """The bytes behind a value of `data`; its own text where that is not base64."""
    try:
        return base64.b64decode(value or "")
    except (TypeError, ValueError):
        return str(value).encode(errors="replace")


def values(secret: Object) -> dict[str, bytes]:
    """What the server would store from `data` and `stringData`."""
    data, text = (secret.get(field) for field in ("data", "stringData"))
    found = {k: decoded(v) for k, v in data.items()} if isinstance(data, dict) else {}
    if isinstance(text, dict):
        found |= {k: str(v or "").encode(errors="replace") for k, v in text.items()}
    return found


def values_in(among: Iterable[Any]) -> frozenset[bytes]:
    """The values of all the Secrets among these. Anything else is passed over."""
    found = (obj for obj in among if isinstance(obj, dict) and obj.get("kind") == SECRET.kind)
    return frozenset(value for secret in found for value in values(secret).values())


def stand_in(value: bytes, salt: str) -> str:
    """What is saved in a value's place. It has a salt of its own, which starts with `salt`."""
    drawn = hmac.digest(_RUN_KEY, salt.encode() + value, "sha256")
    own = f"{salt}{drawn[:8].hex()}"
    pepper = int.from_bytes(drawn[8:]) % _PEPPERS
    return f"{MARK}{own}:{_scrypt(hashlib.sha256(value).digest(), own, pepper)}"


@lru_cache(maxsize=1024)
def stands_for(candidate: str, value: bytes) -> bool:
    salt, _, signature = candidate.removeprefix(MARK).rpartition(":")
    if not signature.endswith("z"):  # an older file has a plain HMAC
        return hmac.new(salt.encode(), value, "sha256").hexdigest() == signature
    condensed = hashlib.sha256(value).digest()
    return any(_scrypt(condensed, salt, pepper) == signature for pepper in range(_PEPPERS))


def _scrypt(value: bytes, salt: str, pepper: int) -> str:
    """The hash. It ends in a letter that is no hex digit, so its end shows inside other text."""
    seasoned = bytes([pepper]) + value
    return hashlib.scrypt(seasoned, salt=salt.encode(), n=128, r=8, p=1, dklen=12).hex() + "z"


def digest(value: bytes, salt: str) -> str:
    """A stand-in as Secret data. `is_digest_of` checks a value against it."""
    return base64.b64encode(stand_in(value, salt).encode()).decode()


def is_digest(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_ENCODED_MARK)


def is_withheld(obj: Object) -> bool:
    """Whether it is a Secret with digests in place of its values."""
    return is_secret(obj) and any(map(is_digest, (obj.get("data") or {}).values()))


def has_stand_in(value: Any) -> bool:
    """Whether a snapshot withheld anything in this object, of whatever kind, or part of one."""
    text = repr(value)
    return MARK in text or _ENCODED_MARK in text


def may_hold_values(annotation: str, text: str, secret: Object, plain: Prefixes) -> bool:
    """Whether an annotation on a Secret could give its values away.

    Those that start with one of `plain` say who manages it. Any other may be a copy of the object.
    """
    if annotation.startswith((_ACCOUNT_ANNOTATIONS, *plain)):
        return False
    if len(text) > _SHORT_ANNOTATION:
        return True
    quoted = (s for v in values(secret).values() if v for s in (v, base64.b64encode(v)))
    return any(spelling in text.encode(errors="replace") for spelling in quoted)


def withhold(secret: Object, salt: str, plain: Prefixes = ()) -> Object:
    """The Secret with digests for its values, and for whatever else may repeat them."""
    words = (field for field in PLAIN_FIELDS if not isinstance(secret.get(field), dict | list))
    result = _only(secret, ("metadata", *words), salt)
    if isinstance(secret.get("metadata"), dict):
        result["metadata"] = _only(secret["metadata"], gotypes.named("ObjectMeta").fields, salt)
    for field in "data", "stringData":
        if isinstance(secret.get(field), dict):
            result[field] = {
                name: secret[field][name] if is_digest(secret[field][name]) else digest(value, salt)
                for name, value in values({field: secret[field]}).items()
            }
    for name, text in objects.annotations(secret).items():
        if not is_digest(text) and may_hold_values(name, text, secret, plain):
            hidden = _withheld_annotation(name, secret, salt, plain)
            result = objects.with_value(result, ("metadata", "annotations", name), hidden)
    return result


def _only(holder: Object, fields: Collection[str], salt: str) -> Object:
    """The map with digests for all but these fields.

    A misplaced field, such as `stringdata`, lives on in a last-applied record.
    """
    return {
        name: value
        if name in fields or not value or is_digest(value)
        else digest(json.dumps(value).encode(), salt)
        for name, value in holder.items()
    }


def _withheld_annotation(name: str, secret: Object, salt: str, plain: Prefixes) -> str:
    # kubectl's record keeps its keys, from which an apply works out what to delete.
    if name == lastapplied.ANNOTATION:
        try:
            if record := lastapplied.read(secret):
                return json.dumps(withhold(record, salt, plain), separators=(",", ":")) + "\n"
        except lastapplied.CorruptRecordError:
            pass
    return digest(objects.annotations(secret)[name].encode(errors="replace"), salt)


def reveal_equal(withheld: Object, known: Object) -> Object:
    """Put back each withheld value that `known` proves to be the same."""
    result = withheld
    annotated = {k: v.encode(errors="replace") for k, v in objects.annotations(known).items()}
    field = "data" if is_secret(known) else "binaryData"
    for name, value in values(known if is_secret(known) else {"data": known.get(field)}).items():
        if is_digest_of(objects.dig(withheld, field, name), value):
            result = objects.with_value(result, (field, name), base64.b64encode(value).decode())
    for name, value in annotated.items():
        if is_digest_of(objects.annotations(withheld).get(name), value):
            result = objects.with_value(result, ("metadata", "annotations", name), value.decode())
    return result


def is_digest_of(candidate: Any, value: bytes) -> bool:
    return is_digest(candidate) and stands_for(decoded(candidate).decode(errors="replace"), value)
