import pytest

from kubectl_rollsafe.kube import lastapplied, mergepatch, objects, roundtrip, strategic
from kubectl_rollsafe.operators import records
from tests.support import vectors


@vectors.each("strategic-two-way")
def test_strategic_two_way(vector):
    arguments = vector["original"], vector["modified"], vectors.gotype(vector["kind"])
    if vector.get("error"):
        with pytest.raises(strategic.PatchError):
            strategic.two_way(*arguments)
    else:
        vectors.assert_same(strategic.two_way(*arguments), vector["expected"]["patch"])


@vectors.each("strategic-three-way")
def test_strategic_three_way(vector):
    current, gotype = vector["current"], vectors.gotype(vector["kind"])
    arguments = vector["original"], vector["modified"], current, gotype
    if vector.get("error"):
        with pytest.raises(strategic.PatchError):
            strategic.three_way(*arguments)
        return
    patch, expected = strategic.three_way(*arguments), vector["expected"]
    vectors.assert_same(patch, expected["patch"])
    if expected.get("applyError"):
        with pytest.raises(strategic.PatchError):
            strategic.apply(current, patch, gotype)
    else:
        vectors.assert_same(strategic.apply(current, patch, gotype), expected["applied"])


@vectors.each("json-merge")
def test_json_merge(vector):
    original, modified, expected = vector["original"], vector["modified"], vector["expected"]
    if vector["mode"] == "three-way":
        patch = mergepatch.three_way(original, modified, vector["current"])
        vectors.assert_same(mergepatch.apply(vector["current"], patch), expected["applied"])
    elif vector["mode"] == "merge-from":
        gotype = vectors.gotype(vector["kind"])
        patch = mergepatch.two_way(*(roundtrip.through(o, gotype) for o in (original, modified)))
    else:
        patch = mergepatch.two_way(original, modified)
    vectors.assert_same(patch, expected["patch"])


@vectors.each("last-applied")
def test_last_applied(vector):
    obj, expected = vector["object"], vector["expected"]
    if vector["annotator"] == "kubectl":
        placed = objects.with_value(
            obj, ("metadata", "namespace"), objects.namespace(obj) or "default"
        )
        assert lastapplied.text(placed) == expected["text"] == expected["annotation"]
        return
    gotype = vectors.gotype(vector["kind"]) if vector["typed"] else None
    text = records.text(obj, "banzaicloud.com/last-applied", gotype)
    assert text == expected["text"]
    assert records.decoded_text(expected["annotation"]) == text
    assert records.decoded_text(records.encode(text)) == text
