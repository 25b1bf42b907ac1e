"""The annotation in which k8s-objectmatcher keeps the object that an operator last wrote.

It has been raw JSON, base64, and base64 of a zip. Go's deflate gives other bytes than Python's,
so records are compared by their text, never by the encoded value.
"""

import base64
import io
import zipfile
import zlib
from typing import Any

from kubectl_rollsafe.kube import gojson, lastapplied, objects, roundtrip
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.lastapplied import CorruptRecordError
from kubectl_rollsafe.kube.objects import Object

# The API server takes no object above 3 MiB, so no honest record comes near this.
MAX_BYTES = 8 * 2**20

_ZIP_SIGNATURE = b"PK\x03\x04"


def decode(annotation_value: str | None) -> Object | None:
    """The recorded object, whatever its encoding; None for an empty annotation."""
    return lastapplied.parse(decoded_text(annotation_value or ""))


def decoded_text(annotation_value: str) -> str:
    """The JSON text in an annotation. Raises `CorruptRecordError` for a damaged zip."""
    try:
        data = roundtrip.decode_base64(annotation_value)
    except ValueError:
        return annotation_value
    return (_unzipped(data) if data.startswith(_ZIP_SIGNATURE) else data).decode(errors="replace")


def text(desired: Object, annotation_key: str, gotype: GoType | None) -> str:
    """What the operator records for an object that it is about to write."""
    obj = objects.without(desired, "metadata", "annotations", annotation_key)
    if not objects.annotations(obj):
        obj = objects.without(obj, "metadata", "annotations")
    return gojson.dumps(cleaned(serialized(obj, gotype)), jsoniter=True)


def encode(text: str) -> str:
    """The annotation's value. The entry has a fixed date, so equal texts give equal values."""
    entry = zipfile.ZipInfo("original")
    entry.create_system = 0
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return base64.b64encode(buffer.getvalue()).decode()


def serialized(obj: Object, gotype: GoType | None) -> Object:
    """The object as the library sees it. Without a type the operator holds it unstructured."""
    return roundtrip.through(obj, gotype, jsoniter=True) if gotype else obj


def cleaned(obj: Object) -> Object:
    """The object less its null and "" members, and the maps that held nothing else."""
    result = {}
    for name, value in obj.items():
        if isinstance(value, dict) and value:
            if nested := cleaned(value):
                result[name] = nested
        elif value is not None and value != "":
            result[name] = _cleaned_entry(value)
    return result


def _cleaned_entry(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return [_cleaned_entry(entry) for entry in value]
    return cleaned(value) if isinstance(value, dict) else gojson.through_float64(value)


def _unzipped(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            first = archive.infolist()[0]
            # Go reads no other method, and Python would not bound what the others expand to.
            if first.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with archive.open(first) as entry:
                content = entry.read(MAX_BYTES + 1)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        IndexError,
        OverflowError,
        RuntimeError,
        ValueError,
    ):
        raise CorruptRecordError("the last-applied annotation is a damaged zip") from None
    if len(content) > MAX_BYTES:
        raise CorruptRecordError(
            f"the last-applied annotation expands to more than {MAX_BYTES >> 20} MiB"
        )
    return content
