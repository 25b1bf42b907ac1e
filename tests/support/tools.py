"""The programs that tests run, fetched once. `python -m tests.support.tools` fetches them all."""

from functools import cache
from pathlib import Path

from kubectl_rollsafe.sandbox import binaries, conda

MINOR = 34

# Our name for it: the conda-forge package, the start of its version, the program.
_TOOLS = {
    "kubectl": ("kubernetes-client", (1, MINOR), "kubectl"),
    "helm3": ("kubernetes-helm", (3, 19), "helm"),
    "helm4": ("kubernetes-helm", (4, 2), "helm"),
    "kustomize": ("kustomize", (5,), "kustomize"),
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
def servers(minor=MINOR):
    """etcd, and the cached kube-apiserver of that minor, which has its controllers beside it."""

    def newest(versions):
        return max((v for v in versions if v[1] == minor), default=None)

    if not newest(conda.installed("kubernetes-server")):
        conda.install("kubernetes-server", newest)
    cached = conda.installed("kubernetes-server")
    etcd = binaries.find(minor, download=True).etcd
    return binaries.Binaries(etcd, cached[newest(cached)] / "kube-apiserver", newest(cached))


if __name__ == "__main__":
    print(servers().apiserver, servers().etcd, *map(path, _TOOLS), sep="\n")
