"""Rolls that a quota has no room for, each held against what then really happens."""

import random
import time
from collections import Counter
from functools import partial

import pytest

from kubectl_rollsafe.kube import limitranges, mergepatch, objects, quantity, quotas
from tests.support import builders, cli
from tests.support.plane import wait_for
from tests.support.stage import Stage, core, database, errors
from tests.support.widgets import STATEFUL_SET, Widgets

DB_REFUSED = {"statefulset/db": "pods-refused"}
QUOTA_REFUSES = {"resourcequota/cpu": "pods-refused"}
LENIENT = ("--fail-on", "avoidable,downtime")


def quota(cpu, bound="requests", **spec):
    return core("ResourceQuota", "cpu", spec={"hard": {f"{bound}.cpu": cpu}, **spec})


def defaults(cpu):
    rule = {"type": "Container", "default": {"cpu": cpu}}
    return core("LimitRange", "defaults", spec={"limits": [rule]})


def web(cpu, strategy=None, **fields):
    resources = {"requests": {"cpu": cpu}}
    manifest = builders.workload(container={"resources": resources}, **fields)
    return mergepatch.apply(manifest, {"spec": {"strategy": strategy}})


def enforce(stage, manifest, used):
    """Applies a quota, and waits until its controller has counted."""
    stage.apply(manifest)
    hard = manifest["spec"]["hard"]
    counted = {"hard": hard, "used": dict.fromkeys(hard, used)}
    wait_for(lambda: stage.plane.get("quota", "cpu", stage.namespace)["status"] == counted, "quota")


def sources(stage):
    """The flags for each kind of evidence: the server, our model, and a snapshot."""
    saved = stage.folder / "snapshot.json"
    stage.plane.rollsafe("snapshot", "-n", stage.namespace, "--to", saved)
    return [("--dry-run", "server"), ("--dry-run", "client"), ("--live", saved)]


def containers(stage):
    return [pod["spec"]["containers"][0] for pod in stage.plane.list("Pod", stage.namespace)]


def millicores(stage):
    return sum(int(c["resources"]["requests"]["cpu"].removesuffix("m")) for c in containers(stage))


def test_a_roll_that_outgrows_the_quota_after_its_first_pod(stage):
    stage.install(database())
    enforce(stage, quota("400m"), "200m")

    for source in sources(stage):
        assert stage.preview(database("200m"), flags=[*source, *LENIENT]).code == 0
        answer = stage.preview(database("250m"), flags=[*source, *LENIENT])
        assert (answer.code, errors(answer)) == (1, DB_REFUSED)
        assert "400m of requests.cpu" in cli.message(answer.item(), "pods-refused")
        assert errors(stage.preview(quota("500m"), database("250m"), flags=source)) == {}
        assert errors(stage.preview(database("250m", replicas=1), flags=source)) == {
            "statefulset/db": "pods-deleted"
        }

    def is_out_of_room():
        """While its controller recounts, a quota may let a pod too many through."""
        said = " ".join(event["message"] for event in stage.plane.list("Event", stage.namespace))
        return '"db-0" is forbidden: exceeded quota' in said or millicores(stage) > 400

    stage.apply(database("250m"))
    wait_for(is_out_of_room, "the second pod's refusal")


def test_workloads_share_the_room(stage):
    recreated = {"type": "Recreate"}
    stage.install(database(), web("100m", recreated))
    enforce(stage, quota("600m"), "400m")

    assert errors(stage.preview(database("200m"))) == {}
    assert errors(stage.preview(web("200m", recreated))) == {}
    both = stage.preview(database("200m"), web("200m", recreated))
    assert set(errors(both).values()) == {"pods-refused"}
    assert errors(stage.preview(database("250m"), web("50m", recreated))) == {}
    old = [database(), web("100m", recreated)]
    assert errors(stage.preview(database("300m"), previous=old)) == {}


def test_a_new_quota(stage):
    stage.install(database(), builders.workload())
    sized = {"scopes": ["NotBestEffort"]}

    for source in ((*flags, "--allow-new") for flags in sources(stage)):
        answer = stage.preview(quota("1"), flags=source)
        assert errors(answer) == QUOTA_REFUSES
        assert "deployment/web" in cli.message(answer.item(), "pods-refused")
        assert errors(stage.preview(quota("200m", **sized), flags=source)) == {}
        assert errors(stage.preview(quota("150m", **sized), flags=source)) == QUOTA_REFUSES
        assert errors(stage.preview(quota("1"), defaults("100m"), flags=source)) == {}
        assert errors(stage.preview(quota("300m", **sized), database("200m"), flags=source)) == (
            QUOTA_REFUSES
        )
    enforce(stage, quota("150m", **sized), "200m")
    stage.plane.must("DELETE", stage.plane.path("Pod", stage.namespace, "db-0"))
    assert stage.loses_a_pod_for_good("db")


def test_a_quota_that_is_lowered_before_the_pods_have_shrunk(stage):
    stage.install(database())
    enforce(stage, quota("1"), "200m")

    assert errors(stage.preview(quota("150m"), database("50m"))) == {}
    assert errors(stage.preview(quota("120m"), database("50m"))) == QUOTA_REFUSES
    enforce(stage, quota("120m"), "200m")
    stage.apply(database("50m"))
    assert stage.loses_a_pod_for_good("db") and len(containers(stage)) == 1


def test_defaults_that_a_quota_needs(stage):
    old = [defaults("100m"), builders.workload("StatefulSet", "db")]
    stage.install(old[0])
    stage.install(old[1])
    enforce(stage, quota("300m", "limits"), "200m")
    by_range = {"limitrange/defaults": "pods-refused"}

    assert errors(stage.preview(defaults("150m"))) == {}
    assert errors(stage.preview(defaults("250m"))) == by_range
    assert errors(stage.preview(old[1], previous=old)) == by_range
    stage.plane.must("DELETE", stage.plane.path("LimitRange", stage.namespace, "defaults"))
    stage.plane.must("DELETE", stage.plane.path("Pod", stage.namespace, "db-0"))
    assert stage.loses_a_pod_for_good("db")


def test_old_pods_that_wait_for_a_new_one_only_stall(stage):
    stage.install(web("100m"))
    enforce(stage, quota("250m"), "200m")
    before = stage.plane.pod_uids(stage.namespace)
    one_may_go = {"rollingUpdate": {"maxUnavailable": 1}}

    for source in sources(stage):
        item = stage.preview(web("100m", image="app:2"), flags=source).item()
        assert cli.findings(item) == {"rollout-may-stall": "warning"}
        item = stage.preview(web("100m", one_may_go, image="app:2"), flags=source).item()
        assert cli.findings(item) == {}
    assert errors(stage.preview(quota("150m"), web("100m", image="app:2"))) == QUOTA_REFUSES
    stage.apply(web("100m", image="app:2"))
    wait_for(
        lambda: any(e["reason"] == "FailedCreate" for e in stage.plane.list("ev", stage.namespace)),
        "a refused pod",
    )
    assert stage.plane.pod_uids(stage.namespace) == before


def test_growing_pods_are_not_accepted_unless_the_quotas_can_be_read(stage):
    stage.install(database())
    kinds = ["pods", "services", "statefulsets", "controllerrevisions"]
    rule = {"apiGroups": ["", "apps"], "resources": kinds, "verbs": ["get", "list", "create"]}
    admission = {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"]}
    stage.plane.user(stage.namespace, [admission | {"verbs": ["list"]}])
    flags = ["--kubeconfig", stage.plane.user(stage.namespace, [rule], stage.namespace), *LENIENT]

    assert stage.preview(database("50m"), flags=flags).code == 0
    answer = stage.preview(database("200m"), flags=flags)
    assert answer.code == 1
    assert "not allowed to list resourcequotas" in str(answer.item()["findings"])


def test_a_rule_needs_a_look_at_the_pods_only_if_it_could_refuse_them(stage):
    def outcomes(*manifests):
        live = [stage.level("baseline"), builders.applied(quota("1"), stage.namespace)]
        flags = ["--live", cli.save(stage.folder / "live.json", *live), "--allow-new"]
        return stage.preview(*manifests, flags=flags).outcomes

    home = f"namespace/{stage.namespace}"
    new = objects.with_value(stage.level("restricted"), ("metadata", "name"), "new")

    assert outcomes(stage.level("restricted")) == {home: "unknown"}
    assert outcomes(stage.level("privileged")) == {home: "in-place"}
    assert set(outcomes(new, builders.placed(quota("1"), "new"), quota("1")).values()) == {
        "create",
        "none",
    }


def test_a_rehearsal_counts_the_quota_too(stage):
    spec = STATEFUL_SET | {"resizable": True}
    widgets = Widgets(stage.plane, stage.namespace, stage.folder, db=spec)
    enforce(stage, quota("350m"), "200m")

    answer = widgets.rehearse("grow", *LENIENT, settle="1s")

    assert (answer.code, errors(answer)) == (1, DB_REFUSED)


SCOPES = [
    {},
    *({"scopes": [name]} for name in ("Terminating", "NotTerminating", "NotBestEffort")),
    *(
        {"scopeSelector": {"matchExpressions": [{"scopeName": name, **test}]}}
        for name, test in (
            ("PriorityClass", {"operator": "In", "values": ["system-node-critical"]}),
            ("PriorityClass", {"operator": "NotIn", "values": ["system-node-critical"]}),
            ("PriorityClass", {"operator": "DoesNotExist"}),
            ("CrossNamespacePodAffinity", {"operator": "Exists"}),
        )
    ),
]
TERM = {"topologyKey": "zone", "namespaces": ["other"]}
OF_POD = [
    {"activeDeadlineSeconds": 60},
    {"priorityClassName": "system-node-critical"},
    {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}},
    {"resources": {"requests": {"cpu": "900m"}, "limits": {"cpu": "2"}}},
    {"resources": {"limits": {"cpu": "1500m"}}},
]


@pytest.mark.parametrize("scope", SCOPES)
def test_the_quota_model_refuses_what_the_server_refuses(plane, namespace, scope):
    rng, answers = random.Random(str(scope)), Counter()
    hard = dict(rng.sample([("cpu", "500m"), ("requests.cpu", "700m"), ("limits.cpu", "1")], 2))
    hard |= {} if scope else {"requests.example.com/gpu": "1", "limits.ephemeral-storage": "1Gi"}
    stored = plane.create(core("ResourceQuota", "cpu", spec={"hard": hard, **scope}), namespace)
    wait_for(lambda: plane.get("quota", "cpu", namespace)["status"].get("used"), "the quota")

    def container(name):
        sizes = [{}, {"limits": {"cpu": "300m"}}, {"requests": {"cpu": "200m"}}]
        sizes += [{"requests": {"cpu": "100m"}, "limits": {"cpu": "400m"}}] * 3
        other = [{}, {}, {"example.com/gpu": "1"}, {"ephemeral-storage": "600Mi"}]
        resources = mergepatch.apply(rng.choice(sizes), {"limits": rng.choice(other)})
        return {"name": name, "image": "app", "resources": resources}

    for _ in range(80):
        first = [container("init") | rng.choice([{}, {"restartPolicy": "Always"}])]
        spec = {
            "initContainers": first[: rng.randint(0, 1)],
            "containers": [container(name) for name in "ab"[: rng.randint(1, 2)]],
        }
        for edit in OF_POD[: None if plane.minor >= 34 else 3]:
            spec |= edit if rng.random() < (0.2 if "resources" in edit else 0.5) else {}
        url = plane.path("Pod", namespace) + "?dryRun=All"
        code, said = plane.request("POST", url, core("Pod", "trial", spec=spec))
        pod = limitranges.defaulted([], spec)
        is_over = any(
            amount > quantity.parse(objects.dig(stored, "spec", "hard", name)).value
            for name, amount in quotas.charge(stored, pod).items()
        )
        expected = 403 if is_over or quotas.violations([stored], pod) else 201
        # Some mixes are no valid pod.
        assert code in (expected, 422), (hard, spec, said)
        answers[code] += 1
    assert answers[201] > 5 and answers[403] > 5


STRATEGIES = [
    None,
    {"type": "Recreate"},
    *({"rollingUpdate": {"maxSurge": s, "maxUnavailable": u}} for s, u in ((0, 1), (1, 1), (0, 2))),
]


def random_roll(rng):
    """A workload before and after, the millicores in use, and those that a quota is to allow."""
    replicas, was, will = rng.randint(1, 4), *(rng.choice([50, 100, 150]) for _ in range(2))
    make = partial(web, strategy=rng.choice(STRATEGIES)) if rng.random() < 0.6 else database
    old = make(f"{was}m", replicas=replicas)
    new = make(f"{will}m", replicas=replicas + rng.choice([0, 0, 0, 1]), image="app:2")
    return old, new, replicas * was, replicas * was + rng.choice([-25, 25, 75, 125])


def real_ending(stage, old, new, used, hard):
    """The finding that the roll earns if it goes no further."""
    running, taken = containers(stage), millicores(stage)
    if taken > max(used, hard):
        return None  # the quota has let a pod too many through
    if Counter(each["image"] for each in running) == {"app:2": new["spec"]["replicas"]}:
        return "finished"
    is_lost = len(running) < old["spec"]["replicas"] or taken > hard
    return "pods-refused" if is_lost else "rollout-may-stall"


def test_rolls_end_as_the_model_plays_them(plane, tmp_path):
    rng = random.Random(1)
    grown = web("150m", replicas=1), web("100m", image="app:2"), 150, 275
    rolls = [grown, *(random_roll(rng) for _ in range(11))]
    cases = [(Stage(plane, plane.namespace(), tmp_path), *roll) for roll in rolls]
    predicted = []
    for stage, old, new, used, hard in cases:
        stage.install(old)
        enforce(stage, quota(f"{hard}m"), f"{used}m")
        found = cli.findings(stage.preview(new).item()).keys() - {"downtime"}
        predicted.append(next(iter(found), "finished"))
        stage.apply(new)

    def misses():
        endings = zip((real_ending(*case) for case in cases), predicted, rolls, strict=True)
        return [(real, *rest) for real, *rest in endings if real not in (None, rest[0])]

    wait_for(lambda: not misses(), "the predicted endings")
    # A roll that is stuck looks like one that is under way, except that it stays so.
    time.sleep(3)
    assert misses() == []
    assert set(predicted) == {"finished", "rollout-may-stall", "pods-refused"}
