"""Reloader and Wave. Where a case has a hyphenated name, the real controller gave its answer."""

import json

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import cli, clusters
from tests.support.builders import (
    annotated,
    applied,
    config_map,
    custom,
    mounting,
    placed,
    workload,
)

OLD, NEW = (config_map({"used": "1", "level": level}) for level in ("info", "debug"))
OTHER = config_map({"a": "1"}, "other")
WAVE = {"wave.pusher.com/update-on-config-change": "true"}
EXTRA = "wave.pusher.com/extra-configmaps"
AUTO = {"reloader.stakater.com/auto": "true"}
RELOAD = "configmap.reloader.stakater.com/reload"
EXCLUDE = {"configmaps.exclude.reloader.stakater.com/reload": "config"}
TEMPLATE = ("spec", "template")
ITEMS = {"name": "config", "items": [{"key": "used", "path": "used"}]}
FROM = {"envFrom": [{"configMapRef": {"name": "config"}}]}
USER = mounting(OLD)


def with_volume(**source):
    mount = {"volumeMounts": [{"name": "config", "mountPath": "/config"}]}
    return workload(container=mount, volumes=[{"name": "config", **source}])


def wave(user, extra=None):
    return annotated(user, WAVE | ({EXTRA: extra} if extra else {}))


OPTIONAL = with_volume(configMap={"name": "other", "optional": True})
INIT = workload(initContainers=[{"name": "init", "image": "app:1", **FROM}])
NEEDY = workload(container=FROM, volumes=[{"name": "other", "configMap": {"name": "other"}}])
# The live workload, what else is live, the manifests, and whether its pods are replaced.
CASES = {
    "wave-control": (wave(USER), [], [NEW], True),
    "wave-volume-items": (wave(with_volume(configMap=ITEMS)), [], [NEW], True),
    "wave-opt-in": (USER, [], [wave(USER)], True),
    "wave-extra-added": (wave(USER), [OTHER], [wave(USER, "other")], True),
    "wave-optional-created": (wave(OPTIONAL), [], [OLD, OTHER], True),
    "wave-init-env": (wave(INIT), [], [NEW], False),
    "wave, projected items": (
        wave(with_volume(projected={"sources": [{"configMap": ITEMS}]})),
        [],
        [NEW],
        False,
    ),
    "wave, an extra that is absent": (wave(USER), [], [wave(USER, "other")], False),
    "wave, an extra after a space": (wave(workload(), "other, config"), [], [NEW], False),
    "wave, a required config missing": (wave(NEEDY), [], [NEW], False),
    "wave, opting out": (wave(USER), [], [NEW, USER], False),
    "reloader-control": (annotated(USER, AUTO), [], [NEW], True),
    "reloader-opt-out": (annotated(USER, AUTO), [], [NEW, USER], True),
    "reloader-exclude-on-template": (
        annotated(annotated(USER, AUTO), EXCLUDE, *TEMPLATE),
        [],
        [NEW],
        True,
    ),
    "reloader-alternation": (annotated(workload(), {RELOAD: "con|billing"}), [], [NEW], True),
    "reloader-precedence": (
        annotated(annotated(USER, {RELOAD: "other"}), AUTO, *TEMPLATE),
        [],
        [NEW],
        False,
    ),
    "reloader, on the template": (annotated(USER, AUTO, *TEMPLATE), [], [NEW], True),
    "reloader, a volume not mounted": (
        annotated(workload(volumes=[{"name": "c", "configMap": {"name": "config"}}]), AUTO),
        [],
        [NEW],
        False,
    ),
    "reloader, a new config": (annotated(OPTIONAL, AUTO), [], [OLD, OTHER], False),
}


@pytest.mark.parametrize("case", CASES)
def test_a_watcher(preview, case):
    user, others, desired, restarts = CASES[case]
    answer = preview(map(applied, [user, OLD, *others]), desired)
    assert (answer.code, answer.outcomes.get("deployment/web") == "restart") == (restarts, restarts)


def test_wave_watches_another_namespace(preview):
    live = [applied(OLD), applied(workload(name="api"))]
    live += [applied(wave(workload(), "prod/config"), "shop")]
    item = preview(live, [placed(NEW)]).item("deployment")
    assert (item["namespace"], item["outcome"]) == ("shop", "restart")


@pytest.mark.parametrize("status", [{"active": 1}, {"succeeded": 1}])
def test_reloader_runs_a_job_again(preview, status):
    template = mounting(OLD, restartPolicy="Never")["spec"]["template"]
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "load"}}
    job = applied(annotated(job | {"spec": {"template": template}}, AUTO)) | {"status": status}
    answer = preview([applied(OLD), applied(workload()), job], [NEW])
    assert (answer.code, answer.item("job")["outcome"]) == (1, "restart")


def reloader(*args, **container):
    image = "ghcr.io/stakater/reloader:v1.4.21"
    return workload(name="watcher", image=image, container={"args": list(args), **container})


def info(**options):
    published = config_map({"reloaderOptions": json.dumps(options)}, "reloader-meta-info")
    labels = {"reloader.stakater.com/meta-info": "reloader"}
    return objects.with_value(published, ("metadata", "labels"), labels)


OWN_NAMESPACE = {"name": "KUBERNETES_NAMESPACE", "value": "tools"}


@pytest.mark.parametrize(
    ("installed", "marks", "restarts"),
    [
        (reloader(), {}, False),
        (reloader("--auto-reload-all=true"), {}, True),
        (reloader("--auto-reload-all", "--log-level=info"), {}, True),
        (reloader("--auto-reload-all=false"), {}, False),
        (reloader("--auto-reload-all"), {"reloader.stakater.com/auto": "false"}, False),
        (reloader("--auto-reload-all", env=[OWN_NAMESPACE]), {}, False),
        (reloader("--namespaces-to-ignore", "a,prod"), AUTO, False),
        (reloader("--resources-to-ignore=configMaps"), AUTO, False),
        (reloader("--resource-label-selector=watched"), AUTO, False),
        (reloader("--auto-annotation", "example.com/auto"), {"example.com/auto": "true"}, True),
        (info(autoReloadAll=True, namespacesToIgnore=None), {}, True),
        (info(autoReloadAll=False), {}, False),
        (info(autoReloadAll=True, namespacesToIgnore=["prod"]), {}, False),
    ],
)
def test_reloaders_flags(preview, installed, marks, restarts):
    live = [applied(OLD), applied(annotated(USER, marks)), applied(installed, "tools")]
    assert preview(live, [placed(NEW)]).code == restarts


STAMPED = workload(name="api", container={"env": [{"name": "STAKATER_A_SECRET", "value": "1"}]})
NOTED = annotated(
    workload("StatefulSet"), {"reloader.stakater.com/last-reloaded-from": "{}"}, *TEMPLATE
)


@pytest.mark.parametrize(
    ("marks", "beside", "flags", "code"),
    [
        ({}, STAMPED, ["--auto-reload-all"], 1),
        ({}, NOTED, ["--auto-reload-all"], 1),
        ({}, annotated(STAMPED, AUTO), [], 0),
        (AUTO, reloader("--resources-to-ignore=configMaps"), [], 1),
    ],
    ids=["a variable", "an annotation", "a stamp that was asked for", "another Reloader"],
)
def test_a_reloader_out_of_sight_gives_the_same_answer(tmp_path, marks, beside, flags, code):
    live = [
        *map(applied, [OLD, annotated(USER, marks), beside]),
        applied(reloader(*flags), "tools"),
    ]
    desired = cli.save(tmp_path / "desired.json", placed(NEW))
    for namespaces in None, ["prod"]:
        saved = clusters.snapshot(tmp_path / "cluster.json", live, namespaces=namespaces)
        assert cli.answer("preview", "--live", saved, "-f", desired).code == code


def test_the_stamps_of_a_reloader_that_is_gone_mean_nothing(on_cluster):
    assert on_cluster(map(applied, [OLD, USER, STAMPED]), [placed(NEW)]).code == 0


@pytest.mark.parametrize(
    ("later", "code"),
    [
        ([workload(name="api")], 0),
        ([USER], 1),
        ([workload(container={"args": ["--config=prod/config"]})], 1),
        ([objects.with_value(workload(), ("spec", "paused"), True)], 1),
    ],
)
def test_config_may_go_if_no_pod_needs_it(preview, tmp_path, later, code):
    first = USER if objects.dig(later[0], "spec", "paused") else later[0]
    previous = cli.save(tmp_path / "previous.json", OLD)
    item = preview([applied(OLD), applied(first)], later, "--previous", previous).item("configmap")
    assert (item["outcome"], item["disruptive"]) == ("delete", bool(code))


def test_config_may_go_with_the_pods_that_used_it(preview, tmp_path):
    previous = cli.save(tmp_path / "previous.json", OLD)
    answer = preview(
        [applied(OLD), applied(USER)], [mounting(OTHER), OTHER], "--previous", previous
    )
    assert [item["name"] for item in answer.items if item["disruptive"]] == ["web"]


def test_config_may_go_when_a_cron_job_moves_on(on_cluster, tmp_path):
    def nightly(config):
        template = mounting(config, restartPolicy="Never")["spec"]["template"]
        spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
        return {
            "apiVersion": "batch/v1",
            "kind": "CronJob",
            "metadata": {"name": "a"},
            "spec": spec,
        }

    live, previous = [OLD, nightly(OLD), workload()], cli.save(tmp_path / "previous.json", OLD)
    for config, code in (OTHER, 0), (OLD, 1):
        desired = [nightly(config), OTHER]
        assert on_cluster(map(applied, live), desired, "--previous", previous).code == code


def test_a_rollout_follows_the_deployment_that_reloader_stamps(preview):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    rollout = custom({"replicas": 3, "workloadRef": reference}, "Rollout", group="argoproj.io")
    live = [OLD, annotated(mounting(OLD, replicas=0), AUTO), rollout]
    assert preview(map(applied, live), [NEW]).replaced == {"main": 3}
