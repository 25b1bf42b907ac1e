"""The control plane's programs from Kubernetes' own release images, kept in the cache."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import cache, conda
from kubectl_rollsafe.sandbox.conda import Progress, Version
from kubectl_rollsafe.sandbox.images import crane, imagefiles, platforms

SERVERS = "kubernetes-server"
_SETTING = "ROLLSAFE_KUBERNETES_REGISTRY"
# Those of the first are the package's versions. Each program has an image of its name.
_PROGRAMS = {SERVERS: ("kube-apiserver", "kube-controller-manager"), "etcd": ("etcd",)}
# The minors of etcd that take the sandbox's flags.
_TAGS = {SERVERS: r"v(1)\.(\d+)\.(\d+)", "etcd": r"(3)\.([56])\.(\d+)-\d+"}


def registry() -> str:
    return (os.environ.get(_SETTING) or "registry.k8s.io").rstrip("/")


def published(package: str, wanted: Version, progress: Progress) -> dict[Version, str]:
    """The tag of each version. A mirror may not list all that it serves, so `wanted` is tried."""
    tool, repository = _crane(progress), f"{registry()}/{_PROGRAMS[package][0]}"
    if len(wanted) == 3:
        with suppress(crane.RefusedError):
            tool.look_up(f"{repository}:v{conda.dotted(wanted)}")
            return {wanted: f"v{conda.dotted(wanted)}"}
    found = (re.fullmatch(_TAGS[package], tag) for tag in sorted(tool.tags(repository)))
    return {tuple(map(int, each.groups())): each[0] for each in found if each}


def install(package: str, tag: str, folder: Path, architecture: str, progress: Progress) -> Path:
    """The `bin` folder of `folder`, which becomes an entry of the cache."""
    tool = _crane(progress)

    def fill(staging: Path) -> None:
        (staging / "bin").mkdir()
        for program in _PROGRAMS[package]:
            name, root = f"{registry()}/{program}:{tag}", staging / "image"
            wanted = platforms.Wanted(name, architecture)
            digest = tool.look_up(name)
            contents = tool.contents(name, digest, wanted)
            wanted.require([contents.config])
            progress(f"fetching {name}@{digest}")
            contents.each_layer(lambda layer: imagefiles.apply(layer, staging / "image"))
            if not (file := imagefiles.locate(root, f"/usr/local/bin/{program}")).is_file():
                raise SandboxError(f"{name} has no /usr/local/bin/{program}; check {_SETTING}")
            file.rename(staging / "bin" / program)
            shutil.rmtree(root)

    with cache.writing(package):
        cache.keep(folder, fill)
    return folder / "bin"


def _crane(progress: Progress) -> crane.Crane:
    program = conda.program("crane", "crane", True, progress)
    return crane.Crane(program, f"name a mirror of Kubernetes' images in {_SETTING}")
