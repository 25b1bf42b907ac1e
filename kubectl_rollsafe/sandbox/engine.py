"""Runs the sandbox in our own image, by Docker or Podman, where this system cannot hold it.

Only the worker goes in. It gets the copy over its standard input and keeps it in memory. It sees
the cache, read-only, and no other file of this machine.
"""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from kubectl_rollsafe import __version__
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import cache

# Places in the image, which tools/release/image.py makes.
PROGRAMS = Path("/usr/bin")
EMPTY_FOLDER = Path("/sandbox")

_ENGINES = ("docker", "podman")
# The sandbox makes namespaces of its own and mounts a /proc, which the default profiles forbid.
_UNCONFINED = ("seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined")


def is_used() -> bool:
    return sys.platform == "darwin" or bool(os.environ.get("ROLLSAFE_ENGINE"))


def image() -> str:
    """The name of our image. The release workflow writes its repository into engine-image.txt."""
    repository = resources.files(__package__).joinpath("engine-image.txt").read_text().strip()
    return os.environ.get("ROLLSAFE_IMAGE") or f"{repository}:v{__version__}"


def prepare(*, download: bool, progress: Callable[[str], None]) -> None:
    """Returns when the engine has the image, and that is of this version."""
    engine, name = _program(), image()
    if _run(engine, "image", "inspect", name).returncode:
        if (answer := _run(engine, "info")).returncode:
            raise SandboxError(f"{engine.name} does not answer: {_cause(answer)}; start it")
        step = "load the one that `make image` builds, or name another in ROLLSAFE_IMAGE"
        if name.startswith("localhost/"):
            raise SandboxError(f"{engine.name} has no image {name}; {step}")
        if not download:
            raise SandboxError(f"{engine.name} has no image {name}; pass --download to pull it")
        progress(f"pulling {name}")
        if (answer := _run(engine, "pull", name)).returncode:
            raise SandboxError(f"cannot pull {name}: {_cause(answer)}; {step}")
    with cache.writing("images"):
        cache.folder().mkdir(parents=True, exist_ok=True)
    if (answer := _run(*command(PROGRAMS / "kubectl-rollsafe"), "--version")).returncode:
        raise SandboxError(f"{engine.name} cannot run {name}: {_cause(answer)}")
    # The two sides exchange Python objects.
    if answer.stdout.split()[-1:] != [__version__]:
        raise SandboxError(f"{name} is not of version {__version__}; correct ROLLSAFE_IMAGE")


def command(program: Path) -> list[str]:
    """The words that start a program of the image, with no network and no privilege."""
    engine, shared = _program(), cache.folder()
    words = (
        *(str(engine), "run", "--rm", "--interactive", "--pull=never", "--network=none"),
        # Or the engine would keep the worker's answers, with Secrets in them, on its disk.
        "--log-driver=none",
        *(f"--security-opt={o}" for o in (*_UNCONFINED, "label=disable", "no-new-privileges")),
        *("--cap-drop=ALL", f"--volume={shared}:{shared}:ro"),
    )
    user = _owner(words, image(), shared)
    # Without that, user 0 cannot be user 0 of a new namespace.
    mapping = ["--cap-add=SETFCAP"] if user.startswith("0:") else []
    return [*words, f"--user={user}", *mapping, f"--entrypoint={program}", image()]


@functools.cache
def _owner(words: tuple[str, ...], name: str, shared: Path) -> str:
    """Who owns the cache inside the container. For a rootless engine that is user 0."""
    stat = f"--entrypoint={PROGRAMS / 'stat'}", name, "--format=%u:%g", shared
    if (answer := _run(*words, "--user=0:0", *stat)).returncode:
        raise SandboxError(f"{Path(words[0]).name} cannot run {name}: {_cause(answer)}")
    return answer.stdout.strip()


def _program() -> Path:
    chosen = os.environ.get("ROLLSAFE_ENGINE")
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else _ENGINES)), None):
        return Path(found)
    if chosen:
        raise SandboxError(f"ROLLSAFE_ENGINE names {chosen}, which is not on PATH")
    raise SandboxError(
        "on macOS a rehearsal runs in a Linux container, and neither docker nor podman is on "
        "PATH; install Docker Desktop, or Podman with `brew install podman && podman machine "
        "init --now`"
    )


def _run(*words: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")


def _cause(answer: "subprocess.CompletedProcess[str]") -> str:
    return (answer.stderr.strip().splitlines() or ["it printed nothing"])[-1][-300:]
