"""action.yml's own step, run as a runner would, with the real plugin and a mock for GitHub."""

import json
import os
import re
import subprocess
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.support import cli, tools
from tests.support.incidents import VECTOR

ACTION = yaml.safe_load((cli.ROOT / "action.yml").read_text())
(STEP,) = ACTION["runs"]["steps"]
TOKEN = "token-of-the-job"
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "ada", "type": "User"}
THREAD = "/repos/acme/shop/issues/7/comments"
BLOCKED = {"filename": str(VECTOR / "desired-broken.yaml"), "fail-on": "restart"}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        github, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user":
            return (403, {}) if github.user == BOT else (200, github.user)
        if (self.command, url.path) == ("GET", THREAD):
            size, page = (int(parse_qs(url.query)[name][0]) for name in ("per_page", "page"))
            return 200, github.comments[size * (page - 1) : size * page]
        if github.is_read_only:
            return 403, {}
        if (self.command, url.path) == ("POST", THREAD):
            github.comments.append({"id": len(github.comments), "user": github.user, **sent})
            return 201, github.comments[-1]
        number = re.fullmatch(r"/repos/acme/shop/issues/comments/(\d+)", url.path)
        assert self.command == "PATCH" and number
        github.comments[int(number[1])] |= sent
        return 200, github.comments[int(number[1])]

    def do_GET(self):
        status, body = self.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.comments, server.user, server.is_read_only = [], BOT, False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def job(github, tmp_path):
    """Runs the step with these inputs. The result also has its `outputs` and `summary`."""

    def run(given, event=None):
        inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
        inputs |= {"token": TOKEN, "key": "db", "args": f"--live '{VECTOR / 'live.yaml'}'"} | given
        names = {k: re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", v)[1] for k, v in STEP["env"].items()}
        files = {f"GITHUB_{n}": tmp_path / n for n in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        pull = {"pull_request": {"number": 7, "head": {"sha": "c0ffee"}}}
        for file, text in zip(files.values(), ("", "", json.dumps(event or pull)), strict=True):
            file.write_text(text)
        environment = {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.defpath]),
            "KUBECONFIG": tmp_path / "no-cluster",
            "RUNNER_TEMP": tmp_path,
            "GITHUB_ACTION_PATH": cli.ROOT,
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_REPOSITORY": "acme/shop",
            **files,
            **{variable: inputs[name] for variable, name in names.items()},
        }
        done = subprocess.run(
            [STEP["shell"], "-eo", "pipefail", "-c", STEP["run"]],
            env={name: str(value) for name, value in environment.items()},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        done.outputs = dict(n.split("=", 1) for n in (tmp_path / "OUTPUT").read_text().splitlines())
        done.summary = (tmp_path / "STEP_SUMMARY").read_text()
        assert done.outputs["exit-code"] == str(done.returncode), done.stderr
        assert "Traceback" not in done.stderr and TOKEN not in done.stdout + done.stderr
        return done

    return run


def test_every_input_reaches_the_script_through_the_environment():
    assert "${{" not in STEP["run"]
    assert set(STEP["env"].values()) == {f"${{{{ inputs.{n} }}}}" for n in ACTION["inputs"]}


@pytest.mark.parametrize("user", [BOT, PERSON])
def test_one_comment_follows_the_check(job, github, user):
    github.user = user
    blocked = job(BLOCKED)
    (comment,) = github.comments
    assert (blocked.returncode, blocked.outputs.keys()) == (1, ACTION["outputs"].keys())
    assert comment["body"].startswith(blocked.summary) and "c0ffee" in comment["body"]
    assert blocked.summary.startswith("**BLOCKED")

    assert job(BLOCKED | {"accept": blocked.outputs["approvals"]}).returncode == 0
    assert [each["body"][:6] for each in github.comments] == ["**PASS"]

    assert job({"filename": "missing.yaml"}).returncode == 2
    assert [each["body"].split("\n")[0] for each in github.comments] == [
        "**BLOCKED: the check could not run**"
    ]


def test_it_finds_its_own_comment_among_many_and_edits_no_other(job, github):
    job(BLOCKED)
    own = github.comments.pop()
    copies = [own | {"id": number, "user": PERSON} for number in range(100)]
    github.comments += [*map(dict, copies), own | {"id": 100}]

    job(BLOCKED | {"fail-on": "downtime", "filename": str(VECTOR / "desired-fixed.yaml")})
    job(BLOCKED | {"key": "another"})

    assert github.comments[:100] == copies
    assert [each["body"][:6] for each in github.comments[100:]] == ["**PASS", "**BLOC"]


def test_a_token_that_may_not_comment_keeps_the_verdict(job, github):
    github.is_read_only = True
    done = job({"filename": str(VECTOR / "desired-fixed.yaml")})
    assert (done.returncode, done.summary[:6], github.comments) == (0, "**PASS", [])
    assert "::warning::The comment was not written (HTTP Error 403" in done.stdout


@pytest.mark.parametrize(("given", "event"), [({"comment": "false"}, None), ({}, {"ref": "main"})])
def test_no_comment_is_written_unless_a_pull_request_wants_one(job, github, given, event):
    assert (job(BLOCKED | given, event).returncode, github.comments) == (1, [])


def test_inputs_are_words_and_never_shell(job, tmp_path):
    name = "-a $(touch ran) `touch ran`; b.yaml"
    (tmp_path / name).write_bytes((VECTOR / "desired-broken.yaml").read_bytes())
    assert job(BLOCKED | {"filename": f"{name}\n"}).returncode == 1
    assert job(BLOCKED | {"args": "$(touch ran)"}).returncode == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"command": "backfill"}, "::error::the input command is 'backfill'"),
        ({"args": "--live 'a"}, "::error::the input args cannot be read"),
        ({"args": "--show-secrets"}, "::error::--show-secrets would put"),
        ({"comment": "no"}, "::error::the input comment must be"),
        ({"args": "--help"}, "Usage:"),
        ({"command": "rehearse", "filename": ""}, "error: no operator to run"),
    ],
)
def test_what_is_no_check_does_not_pass(job, given, said):
    done = job(BLOCKED | given)
    assert (done.returncode, done.summary[:9]) == (2, "**BLOCKED")
    assert said in done.stdout + done.stderr


def test_actionlint_passes_the_workflow_in_the_manual(tmp_path):
    text = (cli.ROOT / "docs/ci.md").read_text().partition("```yaml\n")[2].partition("```")[0]
    for folder in ".git", ".github/workflows", "rollsafe":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "rollsafe/action.yml").write_bytes((cli.ROOT / "action.yml").read_bytes())
    assert "uses: OWNER/kubectl-rollsafe@COMMIT" in text
    local = text.replace("OWNER/kubectl-rollsafe@COMMIT", "./rollsafe")
    (tmp_path / ".github/workflows/check.yml").write_text(local)
    done = subprocess.run([tools.path("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
