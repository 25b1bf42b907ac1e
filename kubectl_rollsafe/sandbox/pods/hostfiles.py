"""Shows this machine's files, read-only, to a local build that runs in place of an image."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

# They hold devices, processes and the sockets of daemons.
_LEFT_OUT = frozenset(map(Path, ("/dev", "/proc", "/run")))
_TEMPORARY = Path("/tmp")
# Each entry takes a mount, and bubblewrap takes 9,000 words. Only /tmp gets this crowded.
_MOST_ENTRIES = 600


def sockets() -> list[Path]:
    """Where the user's programs listen. Ask before the network is cut."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    return sorted({Path(os.fsdecode(row[7])) for row in rows if row[7:] and row[7][:1] == b"/"})


def needed(command: Sequence[str], workdir: str) -> set[Path]:
    """The files that the command is known to use."""
    words = [workdir, *command]
    with suppress(OSError), Path(command[0]).open("rb") as program:
        if (line := program.readline(256)).startswith(b"#!"):
            words += os.fsdecode(line[2:]).split()
    paths = [Path(word) for word in words if word.startswith("/") and os.access(word, os.F_OK)]
    return {*paths, *(path.resolve() for path in paths)}


def options(
    targets: Collection[Path], wanted: Collection[Path], hidden: Collection[Path]
) -> Iterator[str]:
    """bubblewrap's, for a root in which each of `targets` can be made a mount point.

    A folder on the way to one is made anew, with its entries mounted one by one.
    """
    opened = {_TEMPORARY, *(parent for target in targets for parent in target.parents)}
    left_out = {*_LEFT_OUT, *targets, *hidden}

    def show(folder: Path) -> Iterator[str]:
        yield from ("--dir", str(folder))
        for path, mode in _entries(folder, wanted):
            if path in left_out:
                continue
            if stat.S_ISLNK(mode):
                yield from ("--symlink", str(path.readlink()), str(path))
            elif stat.S_ISDIR(mode) and path in opened:
                yield from show(path)
            elif stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                yield from ("--ro-bind-try", str(path), str(path))

    yield from show(Path("/"))
    inner = (p for p in hidden if p.parent not in opened and left_out.isdisjoint(p.parents))
    yield from _cover(inner)


def uncover(target: Path, wanted: Collection[Path], hidden: Collection[Path]) -> Iterator[str]:
    """Options that bring back what is needed from under an empty volume, as one at /tmp."""
    names = {path.relative_to(target).parts[0] for path in wanted if target in path.parents}
    for path in sorted(target / name for name in names):
        yield from ("--ro-bind", str(path), str(path))
        yield from _cover(each for each in hidden if path in each.parents)


def _cover(paths: Iterable[Path]) -> Iterator[str]:
    for path in sorted(paths):
        if os.access(path, os.W_OK):  # or else it is gone, or of no use to this user
            yield from ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)
            yield str(path)


def _entries(folder: Path, wanted: Collection[Path]) -> list[tuple[Path, int]]:
    """Those that are needed come first, and then the newest."""
    leading = {step for path in wanted for step in (path, *path.parents)}
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                status = path.lstat()
                found.append((path not in leading, -status.st_mtime, path, status.st_mode))
    return [(path, mode) for *_, path, mode in sorted(found)[:_MOST_ENTRIES]]
