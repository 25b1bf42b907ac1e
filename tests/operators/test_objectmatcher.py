import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import gotypes, objects
from kubectl_rollsafe.operators import objectmatcher, records

KEY = "acme.io/last-applied"


def pod(**spec):
    return {"metadata": {"name": "p"}, "spec": {"containers": [{"name": "app"}], **spec}}


def written(desired, gotype):
    record = records.encode(records.text(desired, KEY, gotype))
    return objects.with_value(desired, ("metadata", "annotations", KEY), record)


@pytest.mark.parametrize("gotype", [gotypes.named("Pod"), None], ids=["typed", "unstructured"])
def test_intent_sees_the_operators_edits_and_not_drift(gotype):
    live = objects.with_value(written(pod(hostname="a"), gotype), ("spec", "hostname"), "drifted")
    how = {"annotation": KEY, "gotype": gotype}
    assert objectmatcher.intent(live, pod(hostname="a"), **how) == {}
    assert objectmatcher.calculate(live, pod(hostname="a"), **how) == {"spec": {"hostname": "a"}}
    assert objectmatcher.intent(live, pod(), **how) == {"spec": {"hostname": None}}
    assert objectmatcher.intent(live, pod(), **how, ignored=[("spec", "hostname")]) == {}


def test_tolerations_merge_by_meaning():
    desired = pod(tolerations=[{"key": "a", "value": ""}])
    merged = objectmatcher.merge_tolerations(desired, pod(tolerations=[{"key": "b"}, {"key": "a"}]))
    assert merged == pod(tolerations=[{"key": "a"}, {"key": "b"}])


@pytest.mark.parametrize("name", ["IgnoreStatus", "IgnoreField", "IgnoreField:"])
def test_an_unknown_option_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"IgnoreStatusFields, .*IgnoreField:NAME"):
        objectmatcher.check_option(name)
