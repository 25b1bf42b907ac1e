"""Whatever a server or the network does to one kind of request, a hazard is never called safe."""

import json
import re

import pytest

from kubectl_rollsafe.cluster import api, session
from tests.cluster import logins
from tests.support import cli, proxies
from tests.support.builders import annotated, config_map, mounting, workload

CONFIG = config_map({"app.yaml": "hosts: [a]\nlevel: 1\n"})
# Enough of them to be listed, and not fetched one by one. What matters is on the last page.
QUIET = [workload(name=f"app-{number}", replicas=0) for number in range(9)]
WEB = annotated(mounting(CONFIG, replicas=0), {"restartedAt": "now"}, "spec", "template")

# The requests to spoil, by command.
REQUESTS = {
    "image": ["/apis$", "/version", "continue=", "deployments", "dryRun"],
    "config": ["configmaps", "continue=", "/pods"],
    "inspect": ["/apis$", "continue=", "/pods"],
}


def refuse(code):
    return lambda request, _: request.reply(code, {"kind": "Status", "code": code})


FAULTS = {
    "throttled": refuse(429),
    "broken": refuse(500),
    "unavailable": refuse(503),
    "expired": refuse(410),
    "dropped": lambda request, _: request.hang_up(),
    "cut short": lambda request, forward: request.reply(*forward(), cut=5),
}


@pytest.fixture(scope="module")
def installed(plane):
    namespace = plane.namespace()
    release = [CONFIG, *QUIET, WEB]
    plane.kubectl("apply", "-n", namespace, "-f", "-", stdin="".join(map(json.dumps, release)))
    plane.request("PATCH", plane.path("deploy", namespace, "web"), {"spec": {"replicas": 1}})
    plane.settle(namespace)
    return namespace


@pytest.fixture
def run(plane, installed, tmp_path, monkeypatch):
    """Runs a command with the first `times` of the requests that fit `pattern` spoiled."""
    monkeypatch.setattr(session, "FIRST_PAUSE", 0)
    monkeypatch.setattr(api, "PAGE_SIZE", 4)
    edits = {
        "image": mounting(CONFIG, image="app:2", replicas=1),
        "config": config_map({"app.yaml": "level: 1\n"}),
    }

    def run_with(command, pattern="^$", fault=None, times=0):
        spoiled = []

        def answer(request):
            def forward():
                body, sent = json.loads(request.body or "null"), request.headers
                return plane.request(
                    request.command, request.path, body, sent["Content-Type"], sent["Accept"]
                )

            if re.search(pattern, request.path) and len(spoiled) < times:
                spoiled.append(request.path)
                fault(request, forward)
            else:
                request.reply(*forward())

        words = ["inspect"]
        if command in edits:
            words = ["preview", "-f", cli.save(tmp_path / "new.json", *QUIET, edits[command])]
        with proxies.http(answer) as proxy:
            config = tmp_path / "kubeconfig"
            config.write_text(json.dumps(logins.config({"server": f"http://{proxy.address}"}, {})))
            done = cli.run(*words, "-n", installed, "--kubeconfig", config, "-o", "json")
        assert spoiled or not times, f"no request fits {pattern}"
        return done

    return run_with


def test_the_hazards_are_there(run):
    assert cli.Answer(run("image")).item("deployment/web")["outcome"] == "restart"
    assert "config-section-lost" in cli.findings(cli.Answer(run("config")).item("configmap"))
    assert "restart-stamp" in cli.findings(cli.Answer(run("inspect")).item("deployment/web"))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", REQUESTS)
def test_a_passing_fault_changes_nothing(run, command, fault):
    pattern = "continue=" if fault == "expired" else "continue=|dryRun|/pods"
    assert run(command, pattern, FAULTS[fault], times=2) == run(command)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", REQUESTS)
def test_a_lasting_fault_gives_the_right_answer_or_none(run, command, fault):
    right = run(command)
    for pattern in REQUESTS[command]:
        done = run(command, pattern, FAULTS[fault], times=1000)
        if done.returncode == 2:
            assert (done.stdout, done.stderr.count("\n")) == ("", 1)
        elif done.returncode != 3:
            assert verdicts(done) == verdicts(right), pattern


def verdicts(done):
    answer = cli.Answer(done)
    return answer.code, [(item.get("outcome"), cli.findings(item)) for item in answer.items]
