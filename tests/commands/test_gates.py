"""`--fail-on`, the pace of operators' pods, version labels, and a report that fits a screen."""

import json

import pytest
import yaml

from kubectl_rollsafe.cli import main
from kubectl_rollsafe.kube import mergepatch, objects
from tests.support import builders, cli

CHART = ("spec", "template", "metadata", "labels", "helm.sh/chart")
RECREATE = {"spec": {"strategy": {"type": "Recreate"}}}


@pytest.fixture
def files(tmp_path):
    def flags(live, desired):
        old = cli.save(tmp_path / "live.json", *map(builders.applied, live))
        return "--live", old, "-n", "prod", "-f", cli.save(tmp_path / "new.json", *desired)

    return flags


def web(patch=None, chart="web-1", **fields):
    return mergepatch.apply(
        objects.with_value(builders.workload(**fields), CHART, chart), patch or {}
    )


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        (web(), web(image="app:2"), []),
        (web(), web(chart="web-2"), ["avoidable"]),
        (web(), web(image="app:2", chart="web-2"), []),
        (web(RECREATE), web(RECREATE, image="app:2"), ["downtime"]),
        (
            web({"spec": {"paused": True}}),
            web({"spec": {"paused": True}}, image="app:2"),
            ["downtime"],
        ),
        (web(), web(image="app:2", replicas=1), ["avoidable", "downtime"]),
        (
            web(),
            web({"spec": {"selector": {"matchLabels": {"a": "b"}}}}),
            ["avoidable", "downtime"],
        ),
    ],
)
def test_fail_on_lets_only_a_plain_restart_through(files, old, new, failing):
    flags = files([old], [new])
    for words in "restart", "avoidable", "downtime", "avoidable,downtime", "restart,downtime":
        answer = cli.answer("preview", *flags, "--fail-on", words)
        fails = bool({"restart", *failing} & set(words.split(",")))
        assert (answer.code, answer.item()["accepted"]) == (fails, not fails), words


def test_unknown_counts_whatever_it_says(files):
    flags = files([builders.custom({"a": 1})], [builders.custom({"a": 2})])
    assert cli.answer("preview", *flags, "--fail-on", "avoidable").code == 3


def test_an_unknown_word_lists_the_valid_ones(files):
    done = cli.run("preview", *files([web()], [web()]), "--fail-on", "avoidable,outage")
    assert done.returncode == 2
    assert "'outage'; valid words: restart, avoidable, downtime" in done.stderr


@pytest.mark.parametrize(
    ("kind", "patch", "words"),
    [
        ("StatefulSet", {}, "one at a time, 2 of 3 stay up"),
        ("Deployment", RECREATE, "all 3 stop together"),
    ],
)
def test_the_pace_is_said_in_words(files, kind, patch, words):
    old, new = (web(patch, kind=kind, replicas=3, image=image) for image in ("app:1", "app:2"))
    assert words in cli.run("preview", *files([old], [new])).stdout


@pytest.mark.parametrize(
    ("count", "pace", "expected"),
    [(1, None, (1, 0, 1)), (3, None, None), (3, 1, (3, 2, 1))],
)
def test_an_operators_pods_go_at_the_pace_of_its_profile(files, tmp_path, count, pace, expected):
    def pod(number, image):
        spec = {"containers": [{"name": "db", "image": image}]}
        obj = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"db-{number}"},
            "spec": spec,
        }
        return builders.owned(obj, builders.custom({}))

    profile = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "db", "write": "recreate"}
    (tmp_path / "db.json").write_text(json.dumps(profile | ({"atATime": pace} if pace else {})))
    flags = files([pod(n, "db:1") for n in range(count)], [pod(0, "db:2")])

    item = cli.answer("preview", *flags, "--profile", tmp_path / "db.json").item()

    assert (item["availability"] and tuple(item["availability"].values())) == expected
    assert ("downtime" in cli.findings(item)) == (count == 1)


def service(**selector):
    spec = {"selector": selector, "ports": [{"port": 80}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": spec}


@pytest.mark.parametrize(
    ("desired", "chart"),
    [
        ([web(chart="web-2")], "web-1"),
        ([web(chart="web-2", image="app:2")], "web-2"),
        ([web(chart="web-2"), service(**{"helm.sh/chart": "web-2"})], "web-2"),
    ],
)
def test_stabilize_keeps_a_version_label_that_alone_would_roll_pods(files, desired, chart):
    printed = next(yaml.safe_load_all(cli.run("stabilize", *files([web()], desired)).stdout))
    assert objects.dig(printed, *CHART) == chart


def test_a_checksum_of_nothing_is_explained_and_kept_on_request(files):
    def release(number, setting="1"):
        sums = {"checksum/config": f"sum-{number}"}
        workload = builders.annotated(web(chart=f"web-{number}"), sums, "spec", "template")
        return [workload, builders.config_map({"a": setting})]

    def notes(desired):
        item = cli.answer("preview", *files(release(1), desired)).item("deployment")
        return " ".join(cause.get("note", "") for cause in item["causes"])

    assert "no config data changes" in notes(release(2))
    assert notes(release(2, setting="2")).strip() == ""
    flags = files(release(1), release(2))
    assert "No pod is replaced" not in cli.run("stabilize", *flags).stderr
    kept = cli.run("stabilize", *flags, "--keep-annotation", "checksum/*")
    assert "No pod is replaced" in kept.stderr


def test_a_port_that_the_merge_loses_is_named(files):
    tcp, udp = {"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}
    flags = files([web(container={"ports": [tcp]})], [web(container={"ports": [tcp, udp]})])
    assert "loses port 53/" in cli.message(cli.answer("preview", *flags).item(), "field-not-stored")


def shown(capsys, monkeypatch, columns, *words):
    monkeypatch.setenv("COLUMNS", str(columns))
    main.run(list(map(str, words)))
    return capsys.readouterr().out


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_one_restart_among_48_objects_fits_a_screen(files, capsys, monkeypatch, columns):
    name = "a-release-with-a-rather-long-name-cert-manager-cainjector"
    others = [builders.config_map({"a": "1"}, f"config-{n}") for n in range(47)]
    env = {"env": [{"name": "A", "value": "x" * 200}]}
    flags = files(
        [web(name=name), *others], [web(name=name, image="app:2", container=env), *others]
    )

    lines = shown(capsys, monkeypatch, columns, "preview", *flags).splitlines()

    assert lines[0] == "2 pods restart in 1 of 48 objects."
    assert len(lines) <= 30 and max(map(len, lines)) <= columns
    assert "Not listed: 47 unchanged. -o wide lists them." in lines
    assert any(
        ("image changed in app" if columns > 60 else "image") in line
        for line in lines
        if " restart " in line
    )
    wide = shown(capsys, monkeypatch, columns, "preview", *flags, "-o", "wide")
    assert wide.count("configmap/") == 47 and max(map(len, wide.splitlines())) <= columns


def test_fifty_workloads_with_one_cause_show_it_once(files):
    old, new = ([web(name=f"db-{n}", image=i) for n in range(50)] for i in ("app:1", "app:2"))
    text = cli.run("preview", *files(old, new)).stdout
    assert (text.count("+ app:2"), text.count("image changed")) == (1, 1)
    assert "100/100" in text and len(text.splitlines()) <= 30


def test_a_cause_that_unlike_workloads_share_is_shown_once(files):
    old = [web(name=name) for name in "abc"]
    new = [web(name=name, chart="web-2", image=f"{name}:2") for name in "abc"]
    text = cli.run("preview", *files(old, new)).stdout
    assert [text.count(f"+ {value}") for value in ("web-2", "a:2", "b:2", "c:2")] == [1] * 4
    assert "\ndeployment/a, deployment/b, deployment/c\n" in text


@pytest.mark.parametrize("columns", [60, 80])
def test_an_outcome_is_never_cut(files, capsys, monkeypatch, columns):
    name = "a-release-with-a-rather-long-name-cert-manager"
    flags = (*files([web(name=name)], [web(name=name, image="app:2")]), "--fail-on", "downtime")
    assert "  restart (accepted)  " in shown(capsys, monkeypatch, columns, "preview", *flags)


def test_a_reason_that_does_not_fit_is_wrapped(files, capsys, monkeypatch):
    name = "a-release-with-a-rather-long-name-cert-manager"
    flags = files([web(name=name)], [web(name=name, chart="web-2")])
    table = shown(capsys, monkeypatch, 80, "preview", *flags).split("\n\n")[1]
    assert " ".join(table.split()).endswith("label helm.sh/chart changed (avoidable)")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["preview", "new.yaml"], "Name a manifest with -f."),
        (["-n", "db", "inspect"], "Flags go after the command."),
    ],
)
def test_a_usual_slip_gets_a_hint(words, hint):
    done = cli.run(*words)
    assert (done.returncode, hint in done.stderr) == (2, True)


def test_markdown_folds_its_details_and_fits_a_comment(files):
    old = [web(name=f"db-{n}") for n in range(250)]
    new = [web(name=f"db-{n}", image=f"app:{n}-{'x' * 80}") for n in range(250)]
    text = cli.run("preview", *files(old, new), "-o", "markdown").stdout
    assert len(text) < 65_536 and "do not fit here" in text
    assert text.count("<details>") == text.count("</details>") > 0
