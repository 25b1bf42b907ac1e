"""A restored pod against the live one: only what admission added may be overlooked."""

import pytest

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.timeline import FreshRender
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.operators import records
from kubectl_rollsafe.operators.profiles.model import Behaviour
from tests.support import webhook

RECORD = "example.com/last-applied"
TOLERATION = {"key": "spot", "operator": "Exists"}


def render(name="a", *, recorded=False, **spec):
    containers = [{"name": "app", "image": "app:1", "env": [{"name": "A", "value": "1"}]}]
    spec = {"containers": containers, "tolerations": [{"key": "db", "operator": "Exists"}], **spec}
    marks = {RECORD: records.text({"spec": spec}, RECORD, None)} if recorded else {}
    metadata = {"name": name, "annotations": marks}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@pytest.fixture
def differing(plane, namespace):
    def compare(old, new, mutate=lambda _: None):
        fresh = plane.must("POST", plane.path("pod", namespace) + "?dryRun=All", new)

        def admit(pod):
            mutate(pod["spec"])
            return pod

        rules = [{"resources": ["pods"], "operations": ["CREATE"]}]
        with webhook.mutating(plane, namespace, rules, admit):
            plane.create(old, namespace)
        plane.settle(namespace)
        live = plane.get("pod", "a", namespace)
        found = podmatch.render_causes(live, live, FreshRender(fresh, new), Behaviour())
        return [paths.render(cause.path) for cause in found]

    return compare


def test_an_injected_variable_is_overlooked(differing):
    def inject(spec):
        spec["containers"][0]["env"].append({"name": "PROXY", "value": "p"})

    assert differing(render(), render(), inject) == []


def test_a_variable_that_the_new_version_drops_is_not(differing):
    new = render(containers=[{"name": "app", "image": "app:1"}])
    assert differing(render(), new) == ["spec.containers[name=app].env"]


@pytest.mark.parametrize(("recorded", "expected"), [(True, []), (False, ["spec.tolerations"])])
def test_an_addition_to_the_operators_own_list_needs_a_record(differing, recorded, expected):
    same = render(recorded=recorded)
    assert differing(same, same, lambda spec: spec["tolerations"].append(TOLERATION)) == expected


def test_a_missing_record_is_a_difference(differing):
    assert differing(render(), render(recorded=True)) == [f'metadata.annotations["{RECORD}"]']


def test_generated_names_are_paired_by_their_labels():
    def broker(name, number):
        metadata = {"name": name, "uid": name, "generateName": "kafka-", "labels": {"id": number}}
        return {**render(), "metadata": metadata}

    old = [broker("kafka-aaaaa", "0"), broker("kafka-bbbbb", "1"), broker("kafka-ccccc", "2")]
    new = [broker("kafka-xxxxx", "2"), broker("kafka-yyyyy", "0"), render("check")]
    pairs = {key.name: objects.name(pod) for key, pod in podowners.successors(old, new).items()}
    assert pairs == {"kafka-aaaaa": "kafka-yyyyy", "kafka-ccccc": "kafka-xxxxx"}
