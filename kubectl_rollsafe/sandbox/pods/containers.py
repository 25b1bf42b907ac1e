"""From a container's spec to the process that stands for it."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.images import imagefiles
from kubectl_rollsafe.sandbox.images.fetching import Image
from kubectl_rollsafe.sandbox.pods import environment, hostfiles, volumes
from kubectl_rollsafe.sandbox.pods.bubblewrap import Mount, Process

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# A judgment: a shorter value, such as a port, is in an argument by chance.
_SHORTEST_QUOTED = 12


def process(
    pod: Object,
    container: Object,
    image: Image | None,
    local: Sequence[str],
    variables: Mapping[str, str],
    mounts: Sequence[Mount],
    given: Mapping[str, str],
) -> Process:
    """What to start for a container.

    A `local` command runs in the user's working folder, with their PATH or the `given` one.
    """
    image, named = image and image.unpacked(), set()
    security = (pod["spec"].get("securityContext") or {}) | (container.get("securityContext") or {})
    uid, gid, home = _user(image, security)
    env = {"PATH": _PATH, "HOME": home, "HOSTNAME": hostname(pod)}
    env |= {k: v for k, _, v in (each.partition("=") for each in image.env) if k} if image else {}
    workdir = container.get("workingDir") or (image.workdir if image else "") or "/"
    if local:
        path = given.get("PATH", os.environ.get("PATH", os.defpath))
        # Not resolved: a virtualenv's interpreter is a link, and knows itself by its place.
        local = [str(Path(shutil.which(local[0], path=path) or local[0]).absolute()), *local[1:]]
        env |= {"PATH": path, "HOME": "/tmp"}
        variables = {k: v for k, v in variables.items() if k != "PATH"}
        workdir, named = str(Path.cwd()), hostfiles.named(local, given, path)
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
        named=named,
    )


def secrets_in_arguments(container: Object, held: Mapping[str, Mapping[str, bytes]]) -> set[str]:
    """The Secrets of which a value ends up on its command line. `held` has those of its pod."""
    origins: dict[str, set[str]] = {}

    def drawn_on(text: str) -> set[str]:
        # A shell puts `$NAME` on the command line of the program that it starts.
        used = (a or b for a, b in re.findall(r"\$\(([^)]+)\)|\$\{?(\w+)", text))
        quoted = (n for n, values in held.items() for v in values.values() if _quotes(text, v))
        return {*quoted}.union(*(origins.get(name, ()) for name in used))

    for source in container.get("envFrom") or ():
        name = objects.dig(source, "secretRef", "name")
        origins |= {source.get("prefix", "") + key: {name} for key in held.get(name, ())}
    for variable in container.get("env") or ():
        name = objects.dig(variable, "valueFrom", "secretKeyRef", "name")
        origins[variable["name"]] = {name} if name else drawn_on(str(variable.get("value") or ""))
    words = (*(container.get("command") or ()), *(container.get("args") or ()))
    return drawn_on(" ".join(map(str, words)))


def _quotes(text: str, value: bytes) -> bool:
    return len(value) >= _SHORTEST_QUOTED and os.fsdecode(value) in text


def mount(entry: Object, volume: Object, folder: Path, variables: Mapping[str, str]) -> Mount:
    """The mount for one entry of `volumeMounts`, whose volume is in `folder`."""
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
