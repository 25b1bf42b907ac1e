"""The revision of a KubeBlocks pod template: a StatefulSet's hash, less what changes in place."""

from kubectl_rollsafe.kube import objects, paths, revisions
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Match

RECONFIGURED = "config.kubeblocks.io/restart"

# The minor of the API library that KubeBlocks is built with. The cluster's does not matter.
_TYPES_MINOR = 29
_RESTART = "kubeblocks.io/restart"

_AGENT_INIT: paths.Path = ("spec", "initContainers", Match("name", "init-kbagent"))
_COPY = ["cp", "-r", "/bin/kbagent", "/bin/tini-static", "/kubeblocks/"]
_OLD_COPY = ["cp", "-r", "/bin/kbagent", "/kubeblocks/"]

_IN_PLACE: tuple[paths.Path, ...] = (
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "activeDeadlineSeconds"),
    ("spec", "tolerations"),
    ("spec", "initContainers", ANY, "image"),
    ("spec", "containers", ANY, "image"),
    *(
        ("spec", "containers", ANY, "resources", bound, resource)
        for bound in ("requests", "limits")
        for resource in ("cpu", "memory")
    ),
)


def revision(template: Object) -> str:
    """The template must have the CRD's defaults, such as each port's protocol."""
    return _hash(template, [_RESTART])


def former_revision(template: Object) -> str:
    """The revision as up to 1.0, when the stamps of a reconfiguration were hashed too."""
    stamps = [name for name in objects.annotations(template) if name.startswith(RECONFIGURED)]
    return _hash(template, [_RESTART, *stamps])


def is_hashed(path: paths.Path) -> bool:
    """Whether a change at this path of the template can move the revision."""
    stamp = ("metadata", "annotations", _RESTART)
    return path == stamp or not any(paths.covers(skipped, path) for skipped in _IN_PLACE)


def _hash(template: Object, kept_annotations: list[str]) -> str:
    hashed = objects.clone(template)
    for path in _IN_PLACE:
        hashed = paths.remove(hashed, path)
    kept = {k: v for k, v in objects.annotations(template).items() if k in kept_annotations}
    hashed = objects.with_value(hashed, ("metadata", "annotations"), kept)
    # KubeBlocks began to copy tini as well, and hides that from the hash to spare running pods.
    agent = paths.get(hashed, ("spec", "containers", Match("name", "kbagent"), "command"))
    if agent == ["/kubeblocks/kbagent"] and paths.get(hashed, (*_AGENT_INIT, "command")) == _COPY:
        paths.get(hashed, _AGENT_INIT)["command"] = _OLD_COPY
    return revisions.patch_hash(hashed, 0, _TYPES_MINOR)
