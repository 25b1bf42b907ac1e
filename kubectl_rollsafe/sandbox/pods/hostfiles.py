"""Shows this machine's files, read-only, to a local build that runs in place of an image.

It may be the code of a pull request, so it sees no home folder and no login, but for what the
user's own command names.
"""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# They hold devices, processes and the sockets of daemons.
_LEFT_OUT = frozenset(map(Path, ("/dev", "/proc", "/run")))
_ROOT, _TEMPORARY = Path("/"), Path("/tmp")
# Each entry takes a mount, and bubblewrap takes 9,000 words. Only /tmp gets this crowded.
_MOST_ENTRIES = 600
_LOGIN_SETTINGS = ("KUBECONFIG", "DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME")
# Each may be a link to somewhere else.
_OF_A_HOME = ("", ".kube", ".kube/config", ".docker", ".docker/config.json")
# What an interpreter reads beside its `bin` folder.
_INSTALLATION = ("bin", "lib", "lib64", "libexec", "conf", "pyvenv.cfg")
# A path may stand in a flag, a list or a shell script.
_SEPARATORS = re.compile(r"""[\s'"=:;,()<>|&]+""")


def private(logins: Iterable[Path] = ()) -> list[Path]:
    """The home folders, the `logins` and others, and sockets. Ask before the network is cut."""
    rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    names = [os.fsdecode(row[7]) for row in rows if row[7:] and row[7][:1] == b"/"]
    for setting in _LOGIN_SETTINGS:
        names += filter(None, os.environ.get(setting, "").split(os.pathsep))
    names += [str(home / each) for home in _homes() for each in _OF_A_HOME]
    return sorted({Path(os.path.realpath(name)) for name in (*names, *map(str, logins))} - {_ROOT})


def named(command: Sequence[str], env: Mapping[str, str], path: str) -> set[Path]:
    """What the user's own words name, with the links on the way to it, and the working folder."""
    words = [*command, *(value for name, value in env.items() if name != "PATH")]
    words += [part for word in words for part in _SEPARATORS.split(word)]
    with suppress(OSError), Path(command[0]).open("rb") as script:
        if (line := script.readline(256)).startswith(b"#!"):
            words += filter(
                None, (shutil.which(w, path=path) for w in os.fsdecode(line[2:]).split())
            )
    words += filter(None, (shutil.which(word, path=path) for word in list(words)))
    words += env.get("PATH", "").split(os.pathsep)
    whole_homes = {folder for home in _homes() for folder in (home, *home.parents)}
    project = {Path.cwd()} - whole_homes

    def reached(start: Path) -> list[Path]:
        """A pull request can put a link in the working folder. That may lead only to a program."""
        steps = list(_followed(start))
        is_planted = any(project.intersection(link.parents) for link in steps[:-1])
        return [] if is_planted and not shutil.which(steps[-1]) else steps

    found = {step for word in (".", *filter(None, words)) for step in reached(Path(word))}
    prefixes = {each.parent.parent for each in found if each.parent.name == "bin"} - whole_homes
    found |= {s for prefix in prefixes for name in _INSTALLATION for s in reached(prefix / name)}
    return found - whole_homes


def options(
    targets: Collection[Path], wanted: Collection[Path], hidden: Collection[Path]
) -> Iterator[str]:
    """bubblewrap's options for a root in which each of `targets` can be a mount point.

    A folder on the way to one is made anew, with its entries mounted one by one.
    """
    opened = {_TEMPORARY, *(parent for target in targets for parent in target.parents)}
    left_out = {*_LEFT_OUT, *targets}

    def show(folder: Path) -> Iterator[str]:
        yield from ("--dir", str(folder))
        for path, mode in _entries(folder, wanted):
            if path in left_out or path in hidden:
                continue
            if stat.S_ISLNK(mode):
                yield from ("--symlink", str(path.readlink()), str(path))
            elif stat.S_ISDIR(mode) and path in opened:
                yield from show(path)
            elif stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                yield from ("--ro-bind-try", str(path), str(path))

    yield from show(_ROOT)
    outside = [
        {path for path in each if left_out.isdisjoint((path, *path.parents))}
        for each in (wanted, hidden)
    ]
    yield from _exceptions(_ROOT, *outside, is_shown=True)


def uncover(target: Path, wanted: Collection[Path], hidden: Collection[Path]) -> Iterator[str]:
    """Options that bring back what is needed from under an empty volume, as one at /tmp."""
    return _exceptions(target, wanted, hidden, is_shown=False)


def _exceptions(
    top: Path, wanted: Collection[Path], hidden: Collection[Path], *, is_shown: bool
) -> Iterator[str]:
    """Options that show or hide paths below `top`. The nearest listed folder decides."""
    shown = {top: is_shown}
    for path in sorted(path for path in {*wanted, *hidden} if top in path.parents):
        shown[path] = path not in hidden
        above = next(shown[parent] for parent in path.parents if parent in shown)
        if shown[path] and not above:
            is_link = path.is_symlink()
            yield from ("--symlink", str(path.readlink())) if is_link else ("--ro-bind", str(path))
            yield str(path)
        elif above and not shown[path] and os.access(path, os.F_OK):
            yield from ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)
            yield str(path)


def _homes() -> set[Path]:
    import pwd

    names = ["/root", "/home", os.environ.get("HOME") or "/"]
    with suppress(KeyError):
        names.append(pwd.getpwuid(os.getuid()).pw_dir)
    return {Path(os.path.realpath(name)) for name in names}


def _followed(path: Path) -> Iterator[Path]:
    """Each link on the way to the path, and last the file or folder, if there is one."""
    with suppress(OSError, ValueError):
        (path := Path(os.path.abspath(path))).stat()  # noqa: PTH100
        if link := next((p for p in (*path.parents[::-1], path) if p.is_symlink()), None):
            yield link
            yield from _followed(link.parent / link.readlink() / path.relative_to(link))
        elif path.is_file() or path.is_dir():
            yield path


def _entries(folder: Path, wanted: Collection[Path]) -> list[tuple[Path, int]]:
    """The folder's entries with their modes: those that are needed, and then the newest."""
    leading = {step for path in wanted for step in (path, *path.parents)}
    found = []
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                status = path.lstat()
                found.append((path not in leading, -status.st_mtime, path, status.st_mode))
    return [(path, mode) for *_, path, mode in sorted(found)[:_MOST_ENTRIES]]
