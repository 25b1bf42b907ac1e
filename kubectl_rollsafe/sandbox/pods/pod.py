"""One start of an operator's pod: its volumes, and its containers in the kubelet's order."""

import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from socket import socket

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.network.podnetwork import Network
from kubectl_rollsafe.sandbox.pods import bubblewrap, containers, environment, probes, volumes
from kubectl_rollsafe.sandbox.pods.bubblewrap import Mount
from kubectl_rollsafe.sandbox.pods.environment import Lookup, MissingError
from kubectl_rollsafe.sandbox.processes import Child
from kubectl_rollsafe.sandbox.results import OperatorWorkload, PodRuntime

# A judgment: operators exit on purpose once or twice, after writing their certificates.
_PAUSES_BEFORE_RESTARTS = (0.5, 1, 2)


@dataclass(frozen=True)
class PodContext:
    """What a pod gets from its node and its cluster."""

    runtime: PodRuntime
    # The sandbox's folder.
    private: Path
    network: Network
    lookup: Lookup
    # Its account's token, for an audience.
    token: Callable[[str], str]
    # The variables that name Services.
    links: Mapping[str, str]
    # Called with a container's name before each start of it.
    starting: Callable[[str], None]


@dataclass
class Container:
    spec: Object
    is_init: bool
    child: Child | None = None
    starts: int = 0
    # When it may be started again, once it was seen to have exited.
    due: float | None = None
    is_ready: bool = False

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def runs_once(self) -> bool:
        return self.is_init and self.spec.get("restartPolicy") != "Always"


class Pod:
    """A running pod, from `podobjects.as_run`. Nothing happens between calls of `tend`."""

    def __init__(
        self, obj: Object, operator: OperatorWorkload, folder: Path, context: PodContext
    ) -> None:
        self.obj = obj
        # The container that exited, and is not started again.
        self.failed: Container | None = None
        self.has_finished = False
        self.network = context.network
        self._operator = operator
        self._folder = folder
        self._context = context
        self._unread: list[str] = []
        self._folders: dict[str, volumes.Folder] = {}
        self._volumes = {volume["name"]: volume for volume in obj["spec"]["volumes"]}
        self._containers = [
            Container(spec, field == "initContainers")
            for field in podspecs.CONTAINER_LISTS
            for spec in obj["spec"].get(field) or ()
            if spec["name"] in operator.images or (operator.local and spec["name"] == operator.main)
        ]

    def tend(self) -> str | None:
        """Takes it one step on, and says why it is not ready. Raises MissingError."""
        for name, folder in self._folders.items():
            with suppress(MissingError):  # the kubelet leaves the files as they were
                folder.hold(self._files(name))
        reasons = []
        missing = None
        for container in self._containers:
            try:
                reason = self._tend(container)
            except MissingError as error:  # a later container may be about to make it
                missing, reason = error, "it cannot start"
            if reason:
                reasons.append(f"container {container.name} is not ready: {reason}")
                if container.is_init and not container.is_ready:
                    break
        if missing:
            raise missing
        return next(iter(reasons), None)

    @property
    def has_processes(self) -> bool:
        return any(c.child and c.child.exit_code() is None for c in self._containers)

    def connect(self, port: int) -> socket:
        return self.network.connect(self.obj["status"]["podIP"], port)

    def log(self, lines: int) -> list[str]:
        """The last lines of the failed container, else the main one, else the latest."""
        started = [container for container in self._containers if container.child]
        main = (container for container in started if container.name == self._operator.main)
        chosen = self.failed or next(main, started[-1] if started else None)
        return chosen.child.tail(lines) if chosen and chosen.child else []

    def take_log(self) -> list[str]:
        """What its containers have printed since the last call, each start under a heading."""
        for container in self._containers:
            self._keep_log(container)
        taken, self._unread = self._unread, []
        return taken

    def _keep_log(self, container: Container) -> None:
        if lines := container.child.take_output() if container.child else []:
            title = f"{self._operator.key}, container {container.name}, start {container.starts}"
            self._unread += [f"--- {title}", *lines]

    def stop(self) -> None:
        for container in self._containers:
            if container.child and container.child.exit_code() is None:
                container.child.kill()
            # Without overlays it had a copy of its image, in memory.
            shutil.rmtree(self._folder / "containers" / container.name / "root", ignore_errors=True)

    def _tend(self, container: Container) -> str | None:
        if container.child is None or (container.due and time.monotonic() >= container.due):
            self._start(container)
            return "it is starting"
        code = container.child.exit_code()
        is_only_start = self._operator.runs_once and container.name == self._operator.main
        if code == 0 and (container.runs_once or is_only_start):
            self.has_finished |= is_only_start
            return None
        if code is not None:
            if is_only_start or container.starts > len(_PAUSES_BEFORE_RESTARTS):
                self.failed = container
            elif container.due is None:
                container.due = time.monotonic() + _PAUSES_BEFORE_RESTARTS[container.starts - 1]
            return f"it exited with status {code}"
        if container.runs_once:
            return "it has not finished"
        if container.is_ready:
            return None
        # What follows a sidecar waits only for its start.
        asked = objects.without(container.spec, "readinessProbe") if container.is_init else None
        reason = probes.failure(asked or container.spec, self.connect)
        container.is_ready = reason is None
        return reason

    def _start(self, container: Container) -> None:
        context, operator, spec = self._context, self._operator, container.spec
        is_main = container.name == operator.main
        extra = dict(operator.env) if is_main else {}
        kept = [each for each in spec.get("env") or () if each["name"] not in extra]
        given = {**context.links, **extra}
        variables = environment.variables(self.obj, {**spec, "env": kept}, context.lookup, given)
        variables |= extra
        mounts = [
            containers.mount(m, self._volumes[m["name"]], self._volume(m["name"]), variables)
            for m in spec.get("volumeMounts") or ()
        ]
        taken = {mount.target for mount in mounts}
        process = containers.process(
            self.obj,
            spec,
            operator.images.get(container.name),
            operator.local if is_main else (),
            variables,
            [*(mount for mount in self._name_files(is_main) if mount.target not in taken), *mounts],
            extra,
        )
        folder = self._folder / "containers" / container.name
        folder.mkdir(parents=True, exist_ok=True)
        self._keep_log(container)
        (folder / "log").unlink(missing_ok=True)
        context.starting(container.name)
        container.child = self.network.within(
            lambda: bubblewrap.start(context.runtime, process, folder, context.private)
        )
        container.starts += 1
        container.due, container.is_ready = None, False

    def _volume(self, name: str) -> Path:
        if name not in self._folders:
            files = self._files(name)
            self._folders[name] = volumes.Folder(self._folder / "volumes" / str(len(self._folders)))
            self._folders[name].hold(files)
        return self._folders[name].path

    def _files(self, name: str) -> dict[str, volumes.File]:
        return volumes.files(
            self.obj, self._volumes[name], self._context.lookup, self._context.token
        )

    def _name_files(self, is_main: bool) -> list[Mount]:
        name, aliases = containers.hostname(self.obj), self.obj["spec"].get("hostAliases") or ()
        hosts = ["127.0.0.1\tlocalhost", "::1\tlocalhost", f"{self.obj['status']['podIP']}\t{name}"]
        hosts += ["\t".join([alias["ip"], *(alias.get("hostnames") or ())]) for alias in aliases]
        texts = {
            "hostname": [name],
            "hosts": hosts,
            "resolv.conf": self.network.resolv_conf,
        }
        if is_main and self._operator.local:  # this machine's may send `.local` to mDNS
            texts["nsswitch.conf"] = ["passwd: files", "group: files", "hosts: files dns"]
        self._folder.mkdir(parents=True, exist_ok=True)
        for file, lines in texts.items():
            if not (self._folder / file).exists():
                (self._folder / file).write_text("\n".join([*lines, ""]))
        return [Mount(self._folder / file, f"/etc/{file}", read_only=True) for file in texts]
