import base64
import io
import random
import zipfile

import pytest

from kubectl_rollsafe.kube.lastapplied import CorruptRecordError
from kubectl_rollsafe.operators import records

TEXT = '{"metadata":{"name":"é"},"spec":{"replicas":3}}'
RECORD = {"metadata": {"name": "é"}, "spec": {"replicas": 3}}


def zipped(content, method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("any name", content)
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.mark.parametrize(
    "value",
    [
        TEXT,
        base64.b64encode(TEXT.encode()).decode(),
        base64.encodebytes(TEXT.encode() + b" " * 100).decode(),
        zipped(TEXT, zipfile.ZIP_STORED),
        records.encode(TEXT),
    ],
    ids=["json", "base64", "folded base64", "stored zip", "deflated zip"],
)
def test_every_encoding_is_read(value):
    assert records.decode(value) == RECORD


def test_an_empty_annotation_is_no_record():
    assert records.decode("") is None


def test_the_encoded_value_does_not_depend_on_the_time():
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(records.encode(TEXT)))) as archive:
        (entry,) = archive.infolist()
    assert (entry.filename, entry.date_time) == ("original", (1980, 1, 1, 0, 0, 0))


def test_a_record_leaves_out_its_own_key_and_no_other():
    obj = {"metadata": {"annotations": {"acme.io/last": "x", "other.io/last": "y"}}}
    text = records.text(obj, "acme.io/last", None)
    assert text == '{"metadata":{"annotations":{"other.io/last":"y"}}}'


def test_expansion_is_bounded():
    with pytest.raises(CorruptRecordError, match="more than 8 MiB"):
        records.decode(records.encode("{}" + " " * records.MAX_BYTES))


def test_a_compression_that_go_lacks_is_corrupt():
    with pytest.raises(CorruptRecordError, match="zip"):
        records.decode(zipped(TEXT, zipfile.ZIP_BZIP2))


def test_a_damaged_zip_is_refused_or_still_gives_the_record():
    rng = random.Random(5)
    intact = base64.b64decode(records.encode(TEXT))
    refusals = 0
    for _ in range(4000):
        data = bytearray(intact)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice((1, 1, 1, 4, 50))] = rng.randbytes(
                rng.choice((1, 1, 4))
            )
        try:
            assert records.decode(base64.b64encode(data).decode()) == RECORD
        except CorruptRecordError:
            refusals += 1
    assert refusals > 2000
