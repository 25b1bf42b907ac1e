"""The programs that tests run, fetched once. `python -m tests.support.tools` fetches them all."""

from functools import cache
from pathlib import Path

from kubectl_rollsafe.sandbox import conda
from kubectl_rollsafe.sandbox.plane import binaries

MINOR = 34
# 1.34.0 rolls the StatefulSets that 1.33 made; 1.34.3 does not.
VERSIONS = ((1, 33, 4), (1, 34, 0), (1, 34, 3))

# Our name for it: the conda-forge package, the start of its version, the program.
_TOOLS = {
    "kubectl": ("kubernetes-client", (1, MINOR), "kubectl"),
    "helm3": ("kubernetes-helm", (3, 19), "helm"),
    "helm4": ("kubernetes-helm", (4, 2), "helm"),
    "kustomize": ("kustomize", (5,), "kustomize"),
    "crane": ("crane", (0,), "crane"),
    "bwrap": ("bubblewrap", (0,), "bwrap"),
    "actionlint": ("actionlint", (1,), "actionlint"),
}


@cache
def path(name):
    package, prefix, program = _TOOLS[name]

    def newest(versions):
        return max((v for v in versions if v[: len(prefix)] == prefix), default=None)

    cached = conda.installed(package)
    return Path(cached.get(newest(cached)) or conda.install(package, newest)) / program


@cache
def servers(version=MINOR):
    """The control plane's programs, for an exact version such as (1, 33, 4) or for a minor."""
    if isinstance(version, int):
        version = max((v for v in VERSIONS if v[1] == version), default=(1, version))
    return binaries.exact(".".join(map(str, version)), download=True)


if __name__ == "__main__":
    apiservers = [servers(version).apiserver for version in VERSIONS]
    print(*apiservers, servers().etcd, *map(path, _TOOLS), sep="\n")
