"""The one step of action.yml: runs the check, and keeps its comment on a pull request up to date.

It runs before the plugin is installed, so it needs only the standard library.
"""

import hashlib
import itertools
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

COULD_NOT_RUN = 2
_PAGE = 100


class CheckError(Exception):
    """The check cannot be started."""


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="rollsafe-", dir=os.environ.get("RUNNER_TEMP")))
    saved = {"report": folder / "report.json", "approvals": folder / "approvals.yaml"}
    try:
        code, text = check(arguments(saved), folder)
    except (CheckError, OSError) as error:
        annotate("error", str(error))
        code, text = COULD_NOT_RUN, ""
    # A comment that still said PASS would mislead, so a failure replaces it too.
    if not text.startswith("**PASS" if code == 0 else "**BLOCKED"):
        code = COULD_NOT_RUN
        text = "**BLOCKED: the check could not run**\n\nThe job's log says why.\n"
    files = (f"{name}={file}\n" for name, file in saved.items() if file.exists())
    append("GITHUB_OUTPUT", "".join([f"exit-code={code}\n", *files]))
    append("GITHUB_STEP_SUMMARY", text)
    try:
        comment(text)
    except (OSError, ValueError, HTTPException) as error:
        step = "It takes `pull-requests: write`, which a fork's pull request does not get."
        annotate("warning", f"The comment was not written ({error}). {step}")
    return code


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()


def arguments(saved: dict[str, Path]) -> list[str]:
    """The plugin's command line, from the inputs."""
    if (command := given("command")) not in ("preview", "rehearse"):
        raise CheckError(f"the input command is {command!r}, and must be preview or rehearse")
    if given("comment") not in ("true", "false"):
        raise CheckError("the input comment must be true or false")
    try:
        further = shlex.split(given("args"))
    except ValueError as error:
        raise CheckError(f"the input args cannot be read: {error}") from None
    own = further[: further.index("--")] if "--" in further else further
    if "--show-secrets" in own:
        raise CheckError("--show-secrets would put Secret values into the comment and the log")
    files = filter(None, map(str.strip, given("filename").splitlines()))
    return [
        command,
        *(f"--filename={file}" for file in files),
        *(f"--{name}={given(name)}" for name in ("namespace", "fail-on", "accept") if given(name)),
        *(["--download"] if command == "rehearse" else []),
        *own,
        *("--output=markdown", f"--save-report={saved['report']}"),
        f"--save-accept={saved['approvals']}",
        *further[len(own) :],
    ]


def check(words: list[str], folder: Path) -> tuple[int, str]:
    """The plugin's exit code and its Markdown."""
    # Neither the plugin nor an operator that it runs has any use for the token.
    environment = {name: value for name, value in os.environ.items() if name != "INPUT_TOKEN"}
    environment["PYTHONIOENCODING"] = "utf-8"
    program = shutil.which("kubectl-rollsafe") or install(folder / "venv", environment)
    # The runner obeys lines that start with `::`, and the log quotes names from objects.
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    try:
        done = subprocess.run(
            [program, *words], env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        sys.stdout.buffer.write(done.stdout)
    finally:
        print(f"::{resume}::", flush=True)
    return done.returncode, done.stdout.decode(errors="replace")


def install(venv: Path, environment: dict[str, str]) -> str:
    """Installs the plugin that this action came with, and returns its program."""
    source = Path(__file__).resolve().parents[1]
    for step in [sys.executable, "-m", "venv", venv], [venv / "bin/pip", "install", "-q", source]:
        if subprocess.run(list(map(str, step)), env=environment).returncode:
            raise CheckError("the plugin could not be installed; it needs Python 3.11 or later")
    return str(venv / "bin/kubectl-rollsafe")


def comment(text: str) -> None:
    """Writes or rewrites this check's comment, if the run is for a pull request."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if given("comment") == "false" or not (pull := event.get("pull_request")):
        return
    usual = [os.environ.get(name, "") for name in ("GITHUB_WORKFLOW", "GITHUB_JOB")]
    usual += map(given, ("command", "filename", "namespace", "args"))
    key = hashlib.sha256(json.dumps(given("key") or usual).encode()).hexdigest()[:16]
    marker = f"<!-- kubectl-rollsafe {key} -->"
    body = {"body": f"{text}\nChecked at {pull['head']['sha']}.\n\n{marker}"}
    github = GitHub(os.environ["GITHUB_API_URL"], given("token"))
    issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull['number']}/comments"
    marked = (each for each in github.pages(thread) if (each["body"] or "").endswith(marker))
    if earlier := next((each for each in marked if github.is_own(each["user"] or {})), None):
        github.send("PATCH", f"{issues}/comments/{earlier['id']}", body)
    else:
        github.send("POST", thread, body)


@dataclass(frozen=True)
class GitHub:
    address: str
    token: str

    def send(self, method: str, path: str, body: Any = None) -> Any:
        data = json.dumps(body).encode() if body else None
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.address}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=30) as answer:
                return json.load(answer)
        except HTTPError as error:
            error.close()
            raise

    def pages(self, path: str) -> Iterator[Any]:
        for number in itertools.count(1):
            page = self.send("GET", f"{path}?per_page={_PAGE}&page={number}")
            yield from page
            if len(page) < _PAGE:
                return

    def is_own(self, author: dict[str, Any]) -> bool:
        """Whether the token is this author's. Anyone may have copied the marker."""
        try:
            return bool(self.send("GET", "user")["login"] == author.get("login"))
        except HTTPError as error:
            if error.code != 403:
                raise
            # The token of a job or an app is no user's, and writes as a bot.
            return author.get("type") == "Bot"


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def annotate(level: str, message: str) -> None:
    print(f"::{level}::{' '.join(message.replace('%', '%25').split())}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
