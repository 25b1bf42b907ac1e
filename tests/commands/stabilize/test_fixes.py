"""What `stabilize` prints, from files."""

import json
import random

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import differences, gotypes, objects, podspecs, secrets
from kubectl_rollsafe.kube.server import storage
from tests.differential import workloads
from tests.support import builders, cli
from tests.support.builders import config_map, workload
from tests.support.incidents import KOPERATOR, KUBEBLOCKS, VECTOR, YDB, read

A, B, C = ({"key": key, "operator": "Exists"} for key in "abc")


class Run:
    """Stabilizes, and checks that doing it again changes nothing."""

    def __init__(self, live, desired, *flags):
        command = ("stabilize", "--live", live, "-f", "-", *flags)
        done = cli.run(*command, stdin="\n---\n".join(["", *map(json.dumps, desired)]))
        assert done.returncode == 0, done.stderr
        assert cli.run(*command, stdin=done.stdout).stdout == done.stdout
        self.live, self.text, self.said = live, done.stdout, done.stderr
        self.printed = manifests.load_yaml(done.stdout, "")

    def preview(self, *flags):
        return cli.answer("preview", "--live", self.live, "-f", "-", *flags, stdin=self.text)


@pytest.fixture
def stabilize(tmp_path):
    return lambda live, *rest: Run(cli.save(tmp_path / "live.json", *live), *rest)


def incident(folder, name):
    return Run(folder / "live.yaml", read(folder / name))


def pod_spec(obj):
    return podspecs.template(obj)["spec"]


@pytest.mark.parametrize("folder", [VECTOR, KUBEBLOCKS])
def test_broken_render_becomes_the_operators_own_fix(folder):
    run = incident(folder, "desired-broken.yaml")
    assert run.printed == read(folder / "desired-fixed.yaml")
    assert run.preview().item()["outcome"] == "none"
    assert "only the operator can fix it" in run.said


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("desired-with-upgrade.yaml", False),
        ("before-merge/with-env-change.yaml", False),
        ("before-merge/in-place.yaml", True),
        ("desired-recreate-policy-only.yaml", True),
        ("desired-strict-blocked.yaml", True),
    ],
)
def test_legacy_sidecar_goes_only_when_pods_are_recreated_anyway(name, kept):
    run = incident(KUBEBLOCKS, name)
    assert ("config-manager" in run.text) == kept
    assert ("Remains: restart" in run.said) == (not kept)


def test_hosts_are_filled_and_the_real_restart_is_named():
    run = incident(YDB, "desired-broken.yaml")
    for given, printed in zip(read(YDB / "desired-broken.yaml"), run.printed, strict=True):
        if given["kind"] == "ConfigMap":
            added = printed["data"]["config.yaml"].removeprefix(given["data"]["config.yaml"])
            assert list(manifests.load_yaml(added, "")[0]) == ["hosts"]
        else:
            assert printed == given
    assert "statefulset/database in ydb:\n  Remains: restart, 2/2 pods" in run.said
    assert "operatorSync" in run.said


def test_injected_affinity_term_ends_the_loop():
    answer = incident(KOPERATOR, "desired.yaml").preview()
    assert [answer.item(f"pod/kafka-{n}")["outcome"] for n in (0, 1)] == ["none", "loop"]


@pytest.mark.parametrize(
    "container",
    [
        {"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}]},
        {"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]},
        {"volumeMounts": [{"name": "v", "mountPath": "/a"}, {"name": "v", "mountPath": "/a/b"}]},
        {"args": ["a", "b"]},
        {"envFrom": [{"configMapRef": {"name": name}} for name in "ab"]},
    ],
)
def test_order_that_matters_is_a_real_change(stabilize, container):
    volumes = [{"name": "v", "emptyDir": {}}]
    desired = workload(container={k: v[::-1] for k, v in container.items()}, volumes=volumes)
    live = builders.applied(workload(container=container, volumes=volumes))
    assert stabilize([live], [desired]).printed == [desired]


@pytest.mark.parametrize(
    ("live", "desired", "expected"),
    [
        ({"securityContext": {}}, {}, {"securityContext": {}}),
        ({}, {"lifecycle": {}}, {}),
        *(
            tuple({"resources": {"limits": {"memory": amount}}} for amount in amounts)
            for amounts in (["1Gi", 2**30, "1Gi"], ["1Gi", "1024Mi", "1024Mi"], ["1Gi", "1G", "1G"])
        ),
    ],
)
def test_spelling(stabilize, live, desired, expected):
    running = builders.applied(workload("StatefulSet", container=live))
    run = stabilize([running], [workload("StatefulSet", container=desired)])
    assert run.printed == [workload("StatefulSet", container=expected)]


@pytest.mark.parametrize(
    ("live", "desired", "expected"),
    [
        ([A, C, B], [A, B], [A, C, B]),
        ([A, C, B], [B], [C, B]),
        ([A, B], [A], [A]),
        ([A, C], [A, B], [A, B]),
    ],
)
def test_entries_that_are_not_in_the_record_stay(stabilize, live, desired, expected):
    running = builders.applied(workload(tolerations=[A, B]))
    pod_spec(running)["tolerations"] = live
    run = stabilize([running], [workload(tolerations=desired)])
    assert pod_spec(run.printed[0])["tolerations"] == expected


@pytest.mark.parametrize(("write", "declared"), [("replace", True), ("client-apply", False)])
def test_restart_stamp_is_declared_only_where_the_write_would_lose_it(stabilize, write, declared):
    extra = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z", "checksum": "1"}
    live = builders.annotated(builders.applied(workload()), extra, "spec", "template")
    run = stabilize([live], [workload(replicas=3)], "--write", write)
    assert ("restartedAt" in run.text, "checksum" in run.text) == (declared, False)


def test_keep_container_flag(stabilize):
    old = workload("StatefulSet", volumes=[{"name": "v", "emptyDir": {}}])
    mounts = [{"name": "v", "mountPath": "/v"}]
    pod_spec(old)["containers"].insert(0, {"name": "old", "image": "old:1", "volumeMounts": mounts})
    live, flags = [builders.applied(old)], ("--keep-container", "old", "--keep-container", "typo")
    kept = stabilize(live, [workload("StatefulSet")], *flags)
    assert kept.preview().item()["outcome"] == "none" and "--keep-container typo" in kept.said
    upgraded = workload("StatefulSet", image="app:2")
    assert stabilize(live, [upgraded], *flags).printed == [upgraded]


def test_section_of_a_secret_needs_show_secrets(stabilize):
    live = [builders.applied(builders.secret({"c.yaml": "a: 1\nauth: hunter2\n"}))]
    desired = builders.secret({"c.yaml": "a: 2\n"})
    held = stabilize(live, [desired], "--fill-section", "auth")
    assert held.printed == [desired] and "--show-secrets" in held.said
    shown = stabilize(live, [desired], "--fill-section", "auth", "--show-secrets")
    assert secrets.values(shown.printed[0]) == {"c.yaml": b"a: 2\nauth: hunter2\n"}
    assert "hunter2" not in held.said + shown.said


def test_everything_else_passes_through(stabilize):
    marked = builders.annotated(workload(), {"postrenderer.helm.sh/postrender-filename": "a.yaml"})
    hook = builders.annotated(workload(), {"helm.sh/hook": "pre-install"})
    malformed = workload(name="bad", volumes="none")
    desired = [hook, builders.custom({"on": "yes"}), marked, config_map({"a": "☃"}), malformed]
    live = [builders.applied(workload()), builders.applied(workload(name="bad"))]
    assert stabilize(live, desired).printed == desired
    assert stabilize(live, []).text == ""


def shuffled(rng, manifest):
    result = objects.clone(manifest)
    for holder in pod_spec(result), *podspecs.containers(pod_spec(result)):
        for field, entries in holder.items():
            if isinstance(entries, list) and podspecs.order_is_inert(field, entries):
                rng.shuffle(entries)
    return result


def test_generated_reorders_vanish_and_real_changes_stay(stabilize):
    rng = random.Random(7)
    running, other = (
        [workloads.generate(rng, workloads.KINDS[n % 3], f"w{n}") for n in range(45)] for _ in "12"
    )
    live = list(map(builders.applied, running))
    reordered = [shuffled(rng, manifest) for manifest in running]
    assert reordered != running
    assert stabilize(live, reordered, "--write", "replace").printed == running

    printed = stabilize(live, other, "--write", "replace").printed
    assert printed != other
    for before, after in zip(other, printed, strict=True):
        sides = map(storage.defaulted, (before, after))
        assert all(cause.avoidable for cause in differences.between(*sides, gotypes.of(before)))


@pytest.mark.parametrize(("edited", "printed"), [("own", "2"), ("unmounted", "2"), ("other", "1")])
def test_a_kept_annotation_never_holds_back_new_config(stabilize, edited, printed):
    def release(number):
        names = ("own", "other", "unmounted")
        configs = [config_map({"a": number if name == edited else "1"}, name) for name in names]
        web = builders.annotated(builders.mounting(configs[0]), {"sum": number}, "spec", "template")
        return [web, builders.mounting(configs[1], name="api"), *configs]

    run = stabilize(map(builders.applied, release("1")), release("2"), "--keep-annotation", "sum")
    assert objects.annotations(podspecs.template(run.printed[0])) == {"sum": printed}
    assert ("--keep-annotation is not applied" in run.said) == (printed == "2")
