"""Starts one container under bubblewrap, in the network of the thread that asks."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import conda, engine
from kubectl_rollsafe.sandbox.images import imagefiles
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.pods import hostfiles
from kubectl_rollsafe.sandbox.processes import Child
from kubectl_rollsafe.sandbox.results import PodRuntime

# The network is the pod's, and so is not among them.
_NAMESPACES = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent"),
)
# Each Service brings seven of these or more, and bubblewrap takes only 9,000 words.
_SERVICE_LINK = re.compile(r"[A-Z0-9_]+_(SERVICE_HOST|PORT)(_[A-Z0-9_]+)?")


class Mount(NamedTuple):
    source: Path
    target: str
    read_only: bool


@dataclass(frozen=True)
class Process:
    command: Sequence[str] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    # An image's files, or None for this machine's.
    root: Path | None
    read_only: bool
    mounts: Sequence[Mount]
    workdir: str
    hostname: str
    uid: int
    gid: int
    # With this machine's files: those that the user's command names.
    named: Collection[Path] = ()


def find(
    *, download: bool, progress: Callable[[str], None], logins: Sequence[Path] = ()
) -> PodRuntime:
    """What runs pods here. Raises where this system cannot isolate one.

    `logins` are files to hide from a local build, beside the usual ones.
    """
    words, is_contained = isolation.wrapper(), engine.is_used()
    program = engine.PROGRAMS / "bwrap"
    if not is_contained:
        program = conda.program("bwrap", "bubblewrap", download, progress)

    def attempt(*options: str | Path) -> None:
        files = ("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", *options)
        isolation.require(*words, program, *_NAMESPACES, *files, program, "--version")

    has_overlays = True
    with tempfile.TemporaryDirectory(prefix="rollsafe-") as own:
        empty = engine.EMPTY_FOLDER if is_contained else own
        try:
            attempt("--overlay-src", empty, "--tmp-overlay", empty)
        except SandboxError:
            has_overlays = False
            attempt()
    return PodRuntime(program, has_overlays, () if is_contained else hostfiles.private(logins))


def start(runtime: PodRuntime, process: Process, folder: Path, private: Path) -> Child:
    """The container's process. `folder` is its own, within the sandbox's `private` one."""
    links = {name: value for name, value in process.env.items() if _SERVICE_LINK.fullmatch(name)}
    others = (pair for pair in process.env.items() if pair[0] not in links)
    options = [
        *_NAMESPACES,
        *("--uid", str(process.uid), "--gid", str(process.gid), "--hostname", process.hostname),
        *_files(runtime, process, folder, private),
        *("--chdir", process.workdir),
        # Not as bubblewrap's own variables, where LD_PRELOAD would act outside the container.
        *(word for pair in others for word in ("--setenv", *pair)),
    ]
    if any("\0" in word for word in (*options, *links.values(), *process.command)):
        raise SandboxError(
            f"container {folder.name} has a NUL byte in a variable, argument or path, "
            "with which no container starts; check the Secrets that it reads"
        )
    # In a file, since anyone can read a command line.
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(b"".join(os.fsencode(word) + b"\0" for word in options))
        file.seek(0)
        words = ["--args", str(file.fileno()), "--", *process.command]
        return Child([runtime.bubblewrap, *words], folder / "log", links, keep=[file.fileno()])


def _files(runtime: PodRuntime, process: Process, folder: Path, private: Path) -> Iterator[str]:
    root = process.root or Path("/")
    mounts = _placed(root, process.mounts)
    if process.root is None:
        needed, hidden = process.named, {private.resolve(), *runtime.hidden}
        targets = [Path(mount.target) for mount in mounts]
        yield from hostfiles.options(targets, needed, hidden)
    elif runtime.has_overlays:
        yield from ("--overlay-src", str(root), "--tmp-overlay", "/")
    else:
        shutil.rmtree(copy := folder / "root", ignore_errors=True)
        yield from ("--bind", str(shutil.copytree(root, copy, symlinks=True)), "/")
    if process.root:
        yield from ("--dir", str(imagefiles.resolve(root, process.workdir)))
    yield from ("--proc", str(imagefiles.resolve(root, "/proc")))
    yield from ("--dev", str(imagefiles.resolve(root, "/dev")))
    # Writable at first, since one may need a mount point in another.
    for mount in mounts:
        yield from ("--bind", str(mount.source), mount.target)
        if process.root is None and not mount.read_only:
            yield from hostfiles.uncover(Path(mount.target), needed, hidden)
    for mount in mounts:
        if mount.read_only:
            yield from ("--remount-ro", mount.target)
    if process.read_only:
        yield from ("--remount-ro", "/")


def _placed(root: Path, mounts: Sequence[Mount]) -> list[Mount]:
    """The mounts, outermost first, at paths free of links.

    bubblewrap would follow a link outside the root.
    """
    resolved = [(imagefiles.resolve(root, mount.target), mount) for mount in mounts]
    placed: list[Mount] = []
    for target, mount in sorted(resolved, key=lambda each: len(each[0].parts)):
        if outer := next(
            (m for m in placed[::-1] if PurePosixPath(m.target) in target.parents), None
        ):
            inner = imagefiles.resolve(outer.source, str(target.relative_to(outer.target)))
            target = PurePosixPath(outer.target, *inner.parts[1:])
        placed.append(mount._replace(target=str(target)))
    return placed
