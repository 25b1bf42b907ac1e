"""The judge's rules, each from a few events and no server."""

import random
from dataclasses import replace

import pytest

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.rules import course
from kubectl_rollsafe.impact.timeline import (
    ConfigChanged,
    ContainerRestarted,
    Created,
    Deleted,
    FreshRender,
    Known,
    PodDeleted,
    PodRefused,
    PodsHeld,
    Refused,
    Repeated,
    Resaved,
    Stored,
    Timeline,
    WriterRestarted,
)
from kubectl_rollsafe.impact.verdicts import Pods
from kubectl_rollsafe.kube import mergepatch, objects, paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators.profiles.model import Behaviour
from tests.support import builders

IMAGE = f"{builders.CONTAINER}.image"
UID = "metadata.uid"
GAP = Gap("pods", "nothing answered", "Look again.")
REFUSED = Refused("field is immutable", (Cause(("spec", "selector"), Reason.IMMUTABLE),))


def web(kind="Deployment", spec=None, **fields):
    obj = builders.placed(builders.workload(kind, **fields))
    return storage.defaulted(mergepatch.apply(obj, {"spec": spec or {}}))


def pod(labels=None, **container):
    spec = {"containers": [{"name": "app", "image": "app:1", **container}]}
    metadata = {"name": "db", "namespace": "prod", "labels": labels or {"app": "db"}}
    return storage.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def stamped(value, name="stamp", obj=None):
    return builders.annotated(obj or web(), {name: value}, "spec", "template")


WEB, NEW = web(), web(image="app:2")
LABELLED = objects.with_value(WEB, ("metadata", "labels"), {"tier": "gold"})
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}


def verdict(*events, before=WEB, proof=Known.EFFECTS, **fields):
    return course.verdict(Timeline(before, events, proof, **fields))


def brief(*events, **fields):
    found = verdict(*events, **fields)
    return found.outcome, [paths.render(cause.path) for cause in found.causes]


def codes(found):
    return [finding.code for finding in found.findings]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ((), ("none", [])),
        ((Stored(web()),), ("none", [])),
        ((Stored(LABELLED),), ("in-place", ["metadata.labels.tier"])),
        ((Stored(NEW),), ("restart", [IMAGE])),
        ((Stored(NEW), Stored(WEB)), ("restart", [IMAGE])),
        ((Stored(web(image="app:2", spec={"paused": True})),), ("deferred", [IMAGE])),
        ((Stored(web(replicas=0)), Stored(WEB)), ("restart", ["spec.replicas"])),
        ((Deleted(),), ("delete", [])),
        ((Deleted(), Created(WEB)), ("restart", [UID])),
        ((Deleted(), Created(NEW)), ("restart", [IMAGE])),
        ((Deleted(orphans=True), Created(web())), ("none", [])),
        ((PodDeleted("web-1"),), ("restart", [UID])),
        ((Stored(LABELLED), PodDeleted("web-1")), ("restart", [UID])),
        ((PodsHeld("A budget holds them."),), ("deferred", [UID])),
        ((REFUSED,), ("rejected", ["spec.selector"])),
        ((REFUSED, Stored(LABELLED)), ("rejected", ["spec.selector"])),
        ((REFUSED, REFUSED, REFUSED), ("rejected", ["spec.selector"])),
        ((REFUSED, Deleted(), Created(NEW)), ("restart", [IMAGE])),
        ((Deleted(), REFUSED), ("rejected", ["spec.selector"])),
    ],
)
def test_what_events_amount_to(events, expected):
    assert brief(*events) == expected


def test_every_change_on_the_way_is_a_cause():
    assert set(brief(Stored(NEW), Stored(stamped("a")))[1]) == {
        IMAGE,
        "spec.template.metadata.annotations.stamp",
    }


def test_a_restart_does_not_hide_a_refusal():
    found = verdict(REFUSED, Stored(NEW))
    assert (found.outcome, codes(found)) == ("restart", ["write-refused"])


def test_a_held_change_that_is_taken_back_rolls_nothing():
    held = web("StatefulSet", ON_DELETE)
    there = web("StatefulSet", ON_DELETE, image="app:2")
    assert brief(Stored(there), before=held) == ("deferred", [IMAGE])
    assert brief(Stored(there), Stored({**held}), before=held) == ("none", [])


@pytest.mark.parametrize(
    ("events", "outcome", "pods", "lost"),
    [
        ((Stored(web(replicas=1)), PodDeleted("a")), "in-place", Pods(2), 1),
        ((Stored(web(replicas=1)), PodDeleted("a"), PodDeleted("b")), "restart", Pods(2, 1), 1),
        ((Stored(web(replicas=0)), Stored(WEB)), "restart", Pods(2, 2), 0),
        ((Deleted(),), "delete", Pods(2, 2), 2),
        ((Deleted(), REFUSED), "rejected", Pods(2, 2), 2),
    ],
)
def test_pods_that_are_lost_are_told_from_pods_that_are_replaced(events, outcome, pods, lost):
    found = verdict(*events)
    assert (found.outcome, found.pods, found.lost, found.disruptive) == (outcome, pods, lost, True)


AGAIN = PodDeleted("web-x", is_replacement=True)


@pytest.mark.parametrize(
    ("events", "outcome"),
    [
        ((Stored(stamped("a")), Stored(stamped("b"))), "restart"),
        ((Stored(stamped("a")), Stored(stamped("b")), Stored(stamped("c"))), "loop"),
        ((Stored(stamped("a")), WriterRestarted(), Stored(stamped("b"))), "loop"),
        ((Stored(stamped("a")), WriterRestarted(), Stored(stamped("a", obj=NEW))), "restart"),
        ((PodDeleted("a"), AGAIN), "restart"),
        ((PodDeleted("a"), AGAIN, AGAIN), "loop"),
        ((PodDeleted("a"), PodDeleted("b"), AGAIN, AGAIN), "restart"),
        ((Deleted(), Created(WEB)) * 2, "restart"),
        ((Deleted(), Created(WEB)) * 3, "loop"),
        ((Deleted(), Created(WEB), Repeated("Again.")), "loop"),
    ],
)
def test_a_third_time_is_a_loop(events, outcome):
    assert verdict(*events).outcome == outcome


def test_a_field_that_keeps_changing_without_a_roll_is_only_a_warning():
    found = verdict(*(Stored(builders.annotated(WEB, {"seen": str(n)})) for n in range(3)))
    assert (found.outcome, codes(found), found.disruptive) == (
        "in-place",
        ["unstable-render"],
        False,
    )


@pytest.mark.parametrize(
    ("born", "cause"),
    [
        (pod(), UID),
        (pod(image="app:2"), "spec.containers[name=app].image"),
        (pod({"app": "db", "v": "2"}), "metadata.labels.v"),
        (pod({"app": "db", "v": "2"}, image="app:2"), "spec.containers[name=app].image"),
    ],
)
def test_a_replaced_pod_is_explained_by_its_spec_or_else_its_labels(born, cause):
    assert brief(Deleted(), Created(born), before=pod()) == ("restart", [cause])


@pytest.mark.parametrize(
    ("policy", "cpu", "restarts"),
    [
        ("RestartContainer", "2", True),
        ("RestartContainer", "1000m", False),
        ("NotRequired", "2", False),
    ],
)
def test_a_resize_restarts_a_container_only_by_its_policy(policy, cpu, restarts):
    def sized(amount):
        resize = [{"resourceName": "cpu", "restartPolicy": policy}]
        return pod(resizePolicy=resize, resources={"requests": {"cpu": amount}})

    found = verdict(Stored(sized(cpu)), before=sized("1"))
    assert codes(found) == (["container-restart"] if restarts else [])


def test_what_befalls_pods_in_place_is_an_error():
    assert codes(verdict(ContainerRestarted("web-1/app", 2))) == ["container-restart"]
    assert codes(verdict(Stored(NEW), PodRefused("violates PodSecurity"))) == ["pods-refused"]


def test_a_watchers_restart_is_held_like_any_other():
    changed = ConfigChanged((Cause(("data", "a"), Reason.CHANGED),))
    assert brief(changed) == ("restart", ["data.a"])
    assert brief(changed, before=web("StatefulSet", ON_DELETE)) == ("deferred", ["data.a"])


@pytest.mark.parametrize("events", [(), (Stored(web()),), (Stored(LABELLED),)])
def test_no_write_is_proof(events):
    assert verdict(*events, proof=None).outcome == "unknown"
    assert verdict(*events, proof=FreshRender(WEB, WEB), gaps=(GAP,)).outcome == "unknown"
    assert verdict(*events, proof=FreshRender(WEB, WEB)).outcome in ("none", "in-place")


def test_a_render_that_is_not_written_is_deferred():
    assert brief(proof=FreshRender(NEW, NEW)) == ("deferred", [IMAGE])
    assert brief(Stored(LABELLED), proof=FreshRender(NEW, NEW), gaps=(GAP,)) == (
        "deferred",
        [IMAGE],
    )


@pytest.mark.parametrize(
    ("name", "rendered", "stamps", "outcome"),
    [
        ("kubectl.kubernetes.io/restartedAt", None, (), "none"),
        ("kubectl.kubernetes.io/restartedAt", "later", (), "none"),
        ("example.com/rolled", None, (), "deferred"),
        ("example.com/rolled", "later", ("example.com/rolled",), "none"),
        ("example.com/restartedAt", "later", (), "deferred"),
    ],
)
def test_a_render_cannot_repeat_a_restart_stamp(name, rendered, stamps, outcome):
    fresh = stamped(rendered, name) if rendered else WEB
    fields = {"before": stamped("once", name), "behaviour": Behaviour(restart_stamps=stamps)}
    assert verdict(proof=FreshRender(fresh, fresh), **fields).outcome == outcome


def test_a_stamp_that_a_write_removes_still_restarts():
    before = stamped("once", "kubectl.kubernetes.io/restartedAt")
    assert verdict(Stored(WEB), before=before, proof=FreshRender(WEB, WEB)).outcome == "restart"


@pytest.mark.parametrize(
    ("field", "live", "rendered", "outcome"),
    [
        ("priorityClassName", "high", None, "none"),
        ("terminationGracePeriodSeconds", 90, None, "none"),
        ("terminationGracePeriodSeconds", 90, 60, "deferred"),
    ],
)
def test_another_managers_field_is_set_aside_unless_the_render_has_its_own(
    field, live, rendered, outcome
):
    def entry(manager, *names):
        tree = {"f:spec": {"f:template": {"f:spec": {f"f:{name}": {} for name in names}}}}
        return {"manager": manager, "operation": "Update", "fieldsV1": tree}

    managers = [entry("operator", "containers", *"abcdefgh"), entry("kubectl-patch", field)]
    before = objects.with_value(web(**{field: live}), ("metadata", "managedFields"), managers)
    fresh = web(**{field: rendered} if rendered else {})
    assert verdict(before=before, proof=FreshRender(fresh, fresh)).outcome == outcome


def test_outdated_pods_that_the_operator_may_yet_delete_are_unknown():
    status = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 1}
    held = web("StatefulSet", ON_DELETE)
    assert (
        verdict(before=held | {"status": status}, proof=FreshRender(held, held)).outcome
        == "unknown"
    )


def test_withheld_secrets_explain_only_what_could_come_from_one():
    assert verdict(Stored(stamped("checksum")), withheld=GAP).outcome == "unknown"
    assert verdict(Stored(NEW), withheld=GAP).outcome == "restart"


def test_a_roll_that_only_a_save_brings_is_deferred():
    found = verdict(Resaved(), Stored(NEW), PodDeleted("a"), proof=FreshRender(NEW, NEW))
    assert (found.outcome, found.pods, codes(found)) == (
        "deferred",
        Pods(2),
        ["defaults-not-stored"],
    )


def test_a_save_adds_its_causes_to_a_restart_and_hides_none():
    events = Stored(stamped("a")), Resaved(), Stored(stamped("a", obj=NEW))
    assert brief(*events) == ("restart", ["spec.template.metadata.annotations.stamp", IMAGE])
    whole, cut = builders.config_map({"a": "1", "b": "2"}), builders.config_map({"a": "1"})
    assert brief(Stored(cut), Resaved(), Stored(whole), before=whole) == ("in-place", ["data.b"])


EVENTS = (
    *map(Stored, (web(), NEW, LABELLED, web(replicas=0), stamped("a"))),
    *(REFUSED, PodDeleted("a"), AGAIN, PodsHeld("Held."), WriterRestarted(), Resaved(), Deleted()),
)


@pytest.mark.parametrize("seed", range(5))
def test_no_events_are_safe_without_proof_and_no_gap_hides_harm(seed):
    draw = random.Random(seed)
    for _ in range(60):
        timeline = Timeline(WEB, tuple(draw.choices(EVENTS, k=draw.randrange(5))), Known.EFFECTS)
        proven = course.verdict(timeline)
        for doubted in replace(timeline, proof=None), timeline.lacking(GAP):
            found = course.verdict(doubted)
            assert not found.is_harmless
            assert found.disruptive == proven.disruptive
