"""No server checks a custom workload's template, so the outage checks must bear any shape."""

import random

import pytest

from kubectl_rollsafe.kube import objects, podsecurity
from tests.support import builders, cli
from tests.support.stage import core

ODD = [None, "text", 7, True, [], [None], ["text"], [{}], {}, {"cpu": "lots"}, {"cpu": None}]
TERM = {"podAffinityTerm": {"namespaces": ["a"]}}
ROLLOUT = builders.workload(
    container={
        "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "1"}},
        "ports": [{"name": "http", "containerPort": 80}],
    },
    initContainers=[{"name": "init", "image": "init"}],
    affinity={"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [TERM]}},
    resources={},
    overhead={},
    priorityClassName="high",
    nodeSelector={"disk": "ssd"},
    volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}


def rules(cpu, level):
    namespace = core("Namespace", "prod", metadata={"name": "prod", "labels": {}})
    return [
        objects.with_value(namespace, ("metadata", "labels", podsecurity.ENFORCE), level),
        core("LimitRange", "cap", spec={"limits": [{"type": "Container", "max": {"cpu": cpu}}]}),
        core("ResourceQuota", "cpu", spec={"hard": {"cpu": cpu}, "scopes": ["NotBestEffort"]}),
    ]


def places(value):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield value, key
        if isinstance(member, dict | list):
            yield from places(member)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_template_gets_a_verdict(tmp_path, seed):
    rng = random.Random(seed)
    home, *others = rules("8", "privileged")
    rollout = builders.applied(ROLLOUT)
    pod = builders.owned(
        core("Pod", "web-1") | {"spec": {"containers": [{"name": "app"}]}}, rollout
    )
    live = [home, *map(builders.placed, [*others, pod]), rollout]
    flags = ["--live", cli.save(tmp_path / "live.json", *live), "-n", "prod"]
    for _ in range(40):
        damaged = objects.clone(ROLLOUT)
        holder, key = rng.choice(list(places(damaged["spec"]["template"])))
        holder[key] = rng.choice(ODD)
        new = objects.with_value(damaged, ("metadata", "name"), rng.choice(["web", "new"]))
        desired = cli.save(tmp_path / "new.json", new, *rules("4", "baseline"))

        assert cli.answer("preview", *flags, "-f", desired).item("rollout")["outcome"], new
