"""The wheel, and the same code frozen into a folder that needs no Python."""

import ast
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path, PurePosixPath

from kubectl_rollsafe.errors import RollsafeError

ROOT = Path(__file__).parents[2]
PROGRAM = "kubectl-rollsafe"

# Imported by name at run time, where PyInstaller cannot see it.
_HIDDEN = ("socks",)
# Reachable by import, and never run: `cluster.transport` uses only the REST client of `kubernetes`.
_EXCLUDED = (
    *("kubernetes.aio", "kubernetes.client.api", "aiohttp", "pygments", "rich"),
    *("mypy", "readline", "setuptools", "sqlite3", "tkinter", "unittest"),
)


def wheel(folder: Path) -> Path:
    said = _run(["hatchling", "build", "--target", "wheel", "--directory", folder], ROOT)
    return folder / Path(said.splitlines()[-1]).name


def freeze(built_wheel: Path, work: Path) -> Path:
    """Every module and data file comes from the wheel, so the two cannot differ."""
    source = work / "source"
    with zipfile.ZipFile(built_wheel) as packed:
        packed.extractall(source)
        files = [PurePosixPath(n) for n in packed.namelist() if n.startswith("kubectl_rollsafe/")]
    modules = [
        ".".join(file.with_suffix("").parts).removesuffix(".__init__")
        for file in files
        if file.suffix == ".py" and file.stem != "__main__"
    ]
    arguments: list[str | Path] = [
        *("--onedir", "--noupx", "--name", PROGRAM, "--paths", source),
        # Stripping would void the signatures that macOS requires.
        *(["--strip"] if sys.platform == "linux" else []),
        *(f"--hidden-import={name}" for name in (*modules, *_HIDDEN)),
        *(f"--exclude-module={name}" for name in (*_EXCLUDED, *_typed_models())),
        *(f"--add-data={source / f}:{f.parent}" for f in files if f.suffix != ".py"),
    ]
    _run(["PyInstaller", *arguments, shutil.copy(Path(__file__).with_name("entry.py"), work)], work)
    folder = work / "dist" / PROGRAM
    shutil.copy(ROOT / "LICENSE", folder)
    notices = _notices(work / "build" / PROGRAM / "PYZ-00.toc")
    (folder / "THIRD-PARTY-NOTICES").write_text("\n\n".join(notices), "utf-8")
    return folder


def _typed_models() -> Iterator[str]:
    """The modules of `kubernetes` that it imports only on request. They would take 5 MB."""
    for file in metadata.files("kubernetes") or ():
        if file.match("kubernetes/client/models/[!_]*.py"):
            yield f"kubernetes.client.models.{file.stem}"


def _notices(contents: Path) -> Iterator[str]:
    """The licences of Python and of each package that PyInstaller took in."""
    _, modules = ast.literal_eval(contents.read_text("utf-8"))
    owners = metadata.packages_distributions()
    names = {name for module, *_ in modules for name in owners.get(module.partition(".")[0], ())}
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    yield _notice("Python", sys.version.split()[0], [python] if python.exists() else [], "PSF-2.0")
    for package in map(metadata.distribution, sorted(names - {PROGRAM})):
        files = [
            Path(file.locate())
            for file in package.files or ()
            if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
        ]
        declared = package.metadata.get_all("License-Expression") or ["see its home page"]
        yield _notice(package.name, package.version, files, declared[0])


def _notice(name: str, version: str, files: Sequence[Path], declared: str) -> str:
    texts = [file.read_text("utf-8", "replace") for file in files] or [f"Licence: {declared}\n"]
    return "\n".join([f"==== {name} {version} ====", *texts])


def _run(module: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(
        [sys.executable, "-m", *module],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise RollsafeError(f"{module[0]} failed:\n{done.stdout}")
    return done.stdout
