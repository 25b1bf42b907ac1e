import pytest

from kubectl_rollsafe.kube import lastapplied


def annotated(text):
    return {"metadata": {"annotations": {lastapplied.ANNOTATION: text}}}


def test_the_text_reads_back_without_the_earlier_record():
    manifest = {"data": {"a": "<b>"}, **annotated("earlier")}
    record = lastapplied.read(annotated(lastapplied.text(manifest)))
    assert record == {"data": {"a": "<b>"}, "metadata": {"annotations": {}}}


@pytest.mark.parametrize("obj", [{}, annotated(""), annotated("null")])
def test_no_record(obj):
    assert lastapplied.read(obj) is None


@pytest.mark.parametrize(
    "text",
    [
        '{"hunter2',
        '["hunter2"]',
        '{"a":NaN}',
        '{"a":1e999}',
        '{"a":' + "9" * 400 + "}",
        "[" * 10**5,
    ],
    ids=range(6),
)
def test_a_corrupt_record_is_refused_without_showing_it(text):
    with pytest.raises(lastapplied.CorruptRecordError) as raised:
        lastapplied.read(annotated(text))
    assert "hunter2" not in str(raised.value)


def test_nesting_is_limited_and_breadth_is_not():
    assert lastapplied.parse('{"a":[' + ",".join(["{}"] * 1000) + "]}") == {"a": [{}] * 1000}
    with pytest.raises(lastapplied.CorruptRecordError, match="nests deeper"):
        lastapplied.parse('{"a":' * 300 + "1" + "}" * 300)
