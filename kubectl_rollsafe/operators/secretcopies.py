"""Secret values that sit in other objects: stand-ins for them in a snapshot, and the way back.

Only the value is replaced, so the file or the argument around it can still be compared.
"""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from kubectl_rollsafe.kube import gojson, gotypes, lastapplied, objects, secretparts, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.secretfilter import SecretFilter
from kubectl_rollsafe.operators import records

Edit = Callable[[str], str]

# The fields of built-in kinds that hold free text. The others name something or have a syntax, so
# they have to stay as they are.
_FREE = (
    *("annotations", "args", "binaryData", "command", "data", "env", "httpGet", "message"),
    *("options", "parameters", "url", "volumeAttributes"),
)
# In a custom resource. Other fields that end in `secret` hold the name of one.
_CREDENTIAL_FIELD = re.compile(r"(?i)^(additional)?secrets?$|(clientSecret|password|token|apiKey)$")
_JSON_STRING = re.compile(r'"(?:\\.|[^"\\])*"(\s*:)?')
# The base64 of `{"`, of a zip file, and of `-----BEGIN`.
ENCODED_RECORD, _ENCODED_PEM = ("eyJ", "UEsDB"), "LS0tLS1CRUdJT"
# A judgment: the text that follows a value is seldom in the value too.
_GUESSES = 4


def withholder(among: Sequence[Object], salt: str) -> Callable[[Object], Object]:
    """A function that gives an object with stand-ins for the Secret values of all `among`."""
    known = _filter(_worth_withholding(among))

    @cache
    def stand_in(text: str) -> str:
        is_one = secrets.STAND_IN.fullmatch(text)
        return text if is_one else secrets.stand_in(text.encode(errors="replace"), salt)

    @cache
    def edit(text: str) -> str:
        if text.startswith(_ENCODED_PEM) and b"PRIVATE KEY" in secrets.decoded(text):
            return stand_in(text)
        return text if secrets.is_digest(text) else known.text(text, stand_in)

    def withheld(obj: Object) -> Object:
        if objects.group_kind(obj) == CRD:
            return obj
        files = obj.get("binaryData") if obj["kind"] == "ConfigMap" else None
        result: Object = _edited(objects.without(obj, "binaryData") if files else obj, edit)
        for name, encoded in (files or {}).items():
            data = secrets.decoded(encoded)
            text = data.decode(errors="replace")
            kept = encoded if edit(text) == text else secrets.digest(data, salt)
            result = objects.with_value(result, ("binaryData", name), kept)
        return result

    return withheld


def _worth_withholding(among: Sequence[Object]) -> set[str]:
    """The values to hide: not the ports, hosts and names that others have by right."""
    values: set[str] = set()
    shown: set[str] = set()
    for obj in among:
        is_typed = gotypes.of(obj) and not secrets.is_secret(obj)
        fixed = _fields(obj if is_typed else obj.get("metadata"), (*_FREE, "managedFields"))
        shown.update((text for _, text in fixed), objects.labels(obj))
        if secrets.is_secret(obj):
            for key, value in secrets.values(obj).items():
                text = value.decode(errors="replace").strip()
                if secretparts.CERTIFICATE.sub("", text).strip():
                    values |= secretparts.credentials(text)
                    if len(text) >= secretparts.LONG or secretparts.is_credential(key, text):
                        values.add(text)
        elif not is_typed and objects.group_kind(obj) != CRD:
            values.update(
                text
                for field, text in _fields(obj, ("metadata",))
                if _CREDENTIAL_FIELD.search(field)
                and (obj["kind"].startswith("OAuth") or secretparts.is_credential("", text))
            )
    values -= shown | {word for text in shown for word in re.split(r"[\W_]+", text)}
    return values - _filter(values).found(list(shown))


def _filter(values: set[str]) -> SecretFilter:
    return SecretFilter((value.encode(errors="replace") for value in values), parts=lambda _: ())


def _fields(value: Any, skipped: Sequence[str], field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, skipped, field)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key not in skipped:
                yield from _fields(each, skipped, key)


def _edited(value: Any, edit: Edit, field: str = "") -> Any:
    if isinstance(value, str):
        return edit(value)
    if isinstance(value, list):
        return [_edited(each, edit) for each in value]
    if not isinstance(value, dict):
        return value
    if field == "annotations":
        return {k: _in_annotation(v, edit) if isinstance(v, str) else v for k, v in value.items()}
    return {k: v if k == "managedFields" else _edited(v, edit, k) for k, v in value.items()}


def _in_annotation(text: str, edit: Edit) -> str:
    """The annotation edited. A record in it repeats the object, escaped or zipped."""

    def in_string(found: re.Match[str]) -> str:
        old = json.loads(found[0].removesuffix(found[1] or ""))
        return found[0] if found[1] or (new := edit(old)) == old else gojson.dumps(new)

    with suppress(ValueError, lastapplied.CorruptRecordError):
        record = records.decoded_text(text) if text.startswith(ENCODED_RECORD) else text
        if record.startswith("{") and lastapplied.parse(record):
            edited = _JSON_STRING.sub(in_string, record)
            if edited == record or record is text:
                return edited if record is text else text
            is_zipped = text.startswith(ENCODED_RECORD[1])
            return (
                records.encode(edited) if is_zipped else base64.b64encode(edited.encode()).decode()
            )
    return edit(text)


def revealed(held: Mapping[Key, Object], known: Iterable[Object]) -> dict[Key, Object]:
    """Those of `held` with stand-ins, with each value put back that its twin in `known` proves.

    Equal values have equal stand-ins, so a Deployment's value is put back in its pods too.
    """
    marked = {k: o for k, o in held.items() if not secrets.is_secret(o) and secrets.has_stand_in(o)}
    values: dict[str, str] = {}
    for twin in known if marked else ():
        if (key := objects.key(twin)) not in marked:
            continue
        obj = marked[key]
        for field in obj:
            # Another snapshot has other stand-ins, which are the same value if nothing was written.
            is_same = is_unwritten(obj, twin) or (
                field == "spec" and is_unwritten(obj, twin, "generation")
            )
            for text, other in _twins(obj[field], twin.get(field)):
                _learn(text, other, values, is_same=is_same)
        marked[key] = secrets.reveal_equal(obj, twin)

    def edit(text: str) -> str:
        return secrets.STAND_IN.sub(lambda found: values.get(found[0], found[0]), text)

    return {key: _edited(obj, edit) for key, obj in marked.items()}


def is_unwritten(old: Object, new: Object, counter: str = "resourceVersion") -> bool:
    """Whether the server says that these are one state of one object."""
    was, now = ([objects.dig(o, "metadata", f) for f in ("uid", counter)] for o in (old, new))
    return all(was) and was == now


def _twins(value: Any, other: Any) -> Iterator[tuple[str, str]]:
    """Each text with a stand-in, and each text of `other` that may be the same one."""
    if isinstance(value, str):
        if isinstance(other, str) and secrets.MARK in value:
            yield value, other
    elif isinstance(value, dict) and isinstance(other, dict):
        for key in value.keys() & other.keys():
            yield from _twins(value[key], other[key])
    elif isinstance(value, list) and isinstance(other, list) and secrets.has_stand_in(value):
        for at, each in enumerate(value):
            name = objects.dig(each, "name")
            if isinstance(each, str | dict | list) and secrets.has_stand_in(each):
                moved = (o for o in other if objects.dig(o, "name") == name and o not in value)
                for candidate in *other[at : at + 1], *islice(moved, _GUESSES):
                    yield from _twins(each, candidate)


def _learn(withheld: str, other: str, values: dict[str, str], *, is_same: bool) -> None:
    """Finds each stand-in's place in `other` by the text around it, and tests what is there."""
    parts, text, at = secrets.STAND_IN.split(f"\0{withheld}\0"), f"\0{other}\0", 0
    for before, mark, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        leads = (lead for lead in (before, before[-16:]) if text.find(lead, at) >= 0)
        if (lead := next(leads, None)) is None:
            continue
        at = text.find(lead, at) + len(lead)
        for tail in after, after[:1]:
            for end in islice(re.compile(re.escape(tail)).finditer(text, at + 1), _GUESSES):
                guess = text[at : end.start()]
                is_theirs = is_same and secrets.STAND_IN.fullmatch(guess)
                if mark not in values and (is_theirs or secrets.stands_for(mark, guess.encode())):
                    values[mark] = guess
        at += len(values.get(mark, ""))
