"""From a container's spec to the process that stands for it."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.images import imagefiles
from kubectl_rollsafe.sandbox.images.fetching import Image
from kubectl_rollsafe.sandbox.pods import environment, volumes
from kubectl_rollsafe.sandbox.pods.bubblewrap import Mount, Process

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def process(
    pod: Object,
    container: Object,
    image: Image | None,
    local: Sequence[str],
    variables: Mapping[str, str],
    mounts: Sequence[Mount],
    path: str,
) -> Process:
    """A `local` command runs in the user's working folder, and with their `path`."""
    security = (pod["spec"].get("securityContext") or {}) | (container.get("securityContext") or {})
    uid, gid, home = _user(image, security)
    env = {"PATH": _PATH, "HOME": home, "HOSTNAME": hostname(pod)}
    env |= {k: v for k, _, v in (each.partition("=") for each in image.env) if k} if image else {}
    workdir = container.get("workingDir") or (image.workdir if image else "") or "/"
    if local:
        # Not resolved: a virtualenv's interpreter is a link, and knows itself by its place.
        local = [str(Path(shutil.which(local[0], path=path) or local[0]).absolute()), *local[1:]]
        env |= {"PATH": path, "HOME": "/tmp"}
        variables = {k: v for k, v in variables.items() if k != "PATH"}
        workdir = str(Path.cwd())
    if not (command := environment.command(container, image, local, variables)):
        raise SandboxError(
            f"container {container['name']} has no command, and its image no entry point; "
            "check that it is the right image"
        )
    return Process(
        command=command,
        env={**env, **variables},
        root=image.root if image and not local else None,
        # An interpreter may need a /tmp that the image's own program does not.
        read_only=bool(security.get("readOnlyRootFilesystem")) and not local,
        mounts=mounts,
        workdir=workdir,
        hostname=hostname(pod),
        uid=uid,
        gid=gid,
    )


def mount(entry: Object, volume: Object, folder: Path, variables: Mapping[str, str]) -> Mount:
    """For one of `volumeMounts`, whose volume is in `folder`."""
    part = entry.get("subPath") or environment.expand(entry.get("subPathExpr") or "", variables)
    source = imagefiles.locate(folder, part)
    if not source.exists():
        source.mkdir(parents=True)
    read_only = bool(entry.get("readOnly")) or volumes.is_projected(volume)
    return Mount(source, entry["mountPath"], read_only)


def hostname(pod: Object) -> str:
    return str(pod["spec"].get("hostname") or objects.name(pod))[:63].rstrip("-.")


def _user(image: Image | None, security: Object) -> tuple[int, int, str]:
    """The uid, gid and home folder."""
    user, _, group = (image.user if image else "").partition(":")
    if security.get("runAsUser") is not None:
        user, group = str(security["runAsUser"]), ""
    if security.get("runAsGroup") is not None:
        group = str(security["runAsGroup"])
    account = _row(image, "/etc/passwd", user or "0", 6) or ["", "", user or "0", "0", "", "/"]
    gid = (_row(image, "/etc/group", group, 3) or ["", "", group])[2] if group else account[3]
    if not (account[2].isdecimal() and gid.isdecimal()):
        raise SandboxError(
            f"{image.reference if image else 'the image'} runs as {user}:{gid}, which its "
            "/etc/passwd or /etc/group lacks; set runAsUser in the release"
        )
    return int(account[2]), int(gid), account[5] or "/"


def _row(image: Image | None, table: str, wanted: str, width: int) -> list[str] | None:
    with suppress(OSError):
        for line in image.path(table).read_text(errors="replace").splitlines() if image else ():
            if len(row := line.split(":")) >= width and wanted in (row[0], row[2]):
                return row
    return None
