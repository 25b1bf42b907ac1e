"""Each revision of Koperator in the vectors is put together here from the general pieces."""

from functools import reduce

import pytest

from kubectl_rollsafe.kube import gojson, lastapplied, objects, paths, strategic
from kubectl_rollsafe.operators import objectmatcher, records
from tests.support import vectors

ANNOTATION = "banzaicloud.com/last-applied"
PREFERRED_AFFINITIES = [
    ("spec", "affinity", kind, "preferredDuringSchedulingIgnoredDuringExecution")
    for kind in ("nodeAffinity", "podAffinity", "podAntiAffinity")
]


def backfill_uncleaned(current, modified, gotype):
    if ANNOTATION in objects.annotations(current):
        return current, modified
    record = records.encode(gojson.dumps(records.serialized(modified, gotype), jsoniter=True))
    return objects.with_value(current, ("metadata", "annotations", ANNOTATION), record), modified


def merge_tolerations(current, modified, gotype):
    return current, objectmatcher.merge_tolerations(modified, current)


def ignore_affinities(current, modified, gotype):
    return [reduce(paths.remove, PREFERRED_AFFINITIES, pod) for pod in (current, modified)]


STEPS = {
    "plain": [],
    "koperator-master": [merge_tolerations],
    "koperator-pr269-backfill": [backfill_uncleaned, merge_tolerations, ignore_affinities],
    "koperator-pr269-affinities": [merge_tolerations, ignore_affinities],
    "koperator-pr269-intent-tolerations": [merge_tolerations],
    "koperator-pr269-intent": [],
}


def compare(vector):
    gotype = vectors.gotype(vector["kind"]) if vector["typed"] else None
    pair = vector["current"], vector["modified"]
    for step in STEPS[vector["variant"]]:
        pair = step(*pair, gotype)
    if "intent" in vector["variant"]:
        return objectmatcher.intent(*pair, annotation=ANNOTATION, gotype=gotype)
    return objectmatcher.calculate(
        *pair, annotation=ANNOTATION, gotype=gotype, options=vector["options"]
    )


@vectors.each("objectmatcher")
def test_objectmatcher(vector):
    if vector.get("error"):
        with pytest.raises((strategic.PatchError, lastapplied.CorruptRecordError)):
            compare(vector)
    else:
        patch = compare(vector)
        vectors.assert_same(patch, vector["expected"]["patch"])
        assert (patch == {}) == vector["expected"]["empty"]
