import pytest

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gotypes, revisions, spew

TEMPLATE = {"spec": {"containers": [{"name": "app", "image": "app:1"}]}}


def test_a_dump_names_every_field():
    dump = spew.dump({"name": "A", "value": "b c"}, gotypes.named("EnvVar"))
    assert dump == "(v1.EnvVar){Name:(string)A Value:(string)b c ValueFrom:(*v1.EnvVarSource)<nil>}"


def test_empty_lists_and_maps_dump_as_missing_ones():
    hollow = {"metadata": {"labels": {}}, "spec": {**TEMPLATE["spec"], "volumes": []}}
    assert revisions.dump_hash(hollow, None) == revisions.dump_hash(TEMPLATE, None)


def test_a_collision_count_of_zero_is_not_the_same_as_none():
    assert len({revisions.dump_hash(TEMPLATE, count) for count in (None, 0, 1)}) == 3


def test_a_statefulset_hash_moves_only_where_the_null_timestamp_went():
    hashes = {minor: revisions.patch_hash(TEMPLATE, 0, minor) for minor in gotypes.MINORS}
    assert [m for m in gotypes.MINORS[1:] if hashes[m] != hashes[m - 1]] == [34]


def test_a_timestamp_in_the_template_cannot_be_dumped():
    stamped = {**TEMPLATE, "metadata": {"creationTimestamp": "2024-01-01T00:00:00Z"}}
    with pytest.raises(UndecidedError, match=r"v1\.Time"):
        revisions.dump_hash(stamped, None)
