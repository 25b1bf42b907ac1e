"""Starts and stops etcd, kube-apiserver and kube-controller-manager on free loopback ports."""

import base64
import json
import secrets
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kubectl_rollsafe.cluster import api, kubeconfig, transport
from kubectl_rollsafe.errors import ClusterError, SandboxError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.plane.binaries import Binaries
from kubectl_rollsafe.sandbox.plane.traits import Traits
from kubectl_rollsafe.sandbox.processes import Child

# Everyone may do everything. The names only tell them apart in the audit log.
ADMIN = "admin"
STAND_IN = "stand-in"
CONTROLLERS = "controllers"

_START_SECONDS = 120
_PORT_ATTEMPTS = 3
# With this gate and an etcd before 3.4.31, a watch that names no resourceVersion fails.
_WATCH_LIST = range(32, 37)


class ControlPlane:
    """The servers. All their state is in `folder`, which the caller keeps private."""

    # The API server's address.
    host = "127.0.0.1"

    def __init__(self, binaries: Binaries, folder: Path) -> None:
        self.binaries = binaries
        self.folder = folder
        self.traits = Traits()
        self.etcd_port = self.port = 0
        self.audit_log = folder / "audit.log"
        self.authority = folder / "certificates" / "apiserver.crt"
        self.serving_key = self.authority.with_suffix(".key")
        # Parts of the cluster that run in this process, for `check` to look after.
        self.threads: list[threading.Thread] = []
        self.tokens = {u: secrets.token_hex(16) for u in (ADMIN, STAND_IN, CONTROLLERS)}
        # GOGC, for the servers that start from now on. In a short life, memory is the cheaper cost.
        self.garbage_percent = 200
        self._children: list[Child] = []
        self._clients: dict[str, api.Client] = {}

    @property
    def url(self) -> str:
        return f"https://{self.host}:{self.port}"

    def start_etcd(self, seed: Callable[[Path], None] = lambda _: None) -> None:
        """Returns when etcd is ready. `seed` fills its data directory first."""

        def command() -> list[str | Path]:
            self.etcd_port, peer_port = _free_ports(2)
            seed(data := self.folder / f"etcd-{peer_port}")
            return [
                self.binaries.etcd,
                f"--data-dir={data}",
                f"--listen-client-urls=http://127.0.0.1:{self.etcd_port}",
                f"--advertise-client-urls=http://127.0.0.1:{self.etcd_port}",
                f"--listen-peer-urls=http://127.0.0.1:{peer_port}",
                f"--initial-advertise-peer-urls=http://127.0.0.1:{peer_port}",
                f"--initial-cluster=default=http://127.0.0.1:{peer_port}",
                # A lone member still waits out an election. Quicker ticks cost processor time.
                "--heartbeat-interval=50",
                "--election-timeout=250",
                "--max-request-bytes=16777216",
                "--unsafe-no-fsync",
                # Until a snapshot, it keeps every write in memory.
                "--snapshot-count=2000",
                "--max-wals=1",
            ]

        self._start(command, self._etcd_is_ready)

    def start_apiserver(self, audit_rules: Sequence[Object], flags: Sequence[str] = ()) -> None:
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": audit_rules}
        users = "".join(f"{t},{user},{user},system:masters\n" for user, t in self.tokens.items())
        signing_key = self.file("service-accounts.key", _signing_key())
        minor = self.binaries.minor

        def command() -> list[str | Path]:
            (self.port,) = _free_ports(1)
            return [
                self.binaries.apiserver,
                f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
                f"--bind-address={self.host}",
                f"--advertise-address={self.host}",
                "--endpoint-reconciler-type=none",
                f"--secure-port={self.port}",
                f"--cert-dir={self.authority.parent}",
                f"--token-auth-file={self.file('tokens.csv', users)}",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://kubernetes.default.svc",
                f"--service-account-key-file={signing_key}",
                f"--service-account-signing-key-file={signing_key}",
                f"--service-cluster-ip-range={self.traits.service_ranges}",
                "--allow-privileged",
                "--enable-priority-and-fairness=false",
                "--profiling=false",
                f"--audit-policy-file={self.file('audit-policy.json', json.dumps(policy))}",
                f"--audit-log-path={self.audit_log}",
                "--audit-log-maxsize=1000000",  # megabytes: the log is read as one file
                *(["--feature-gates=WatchList=false"] if minor in _WATCH_LIST else []),
                *flags,
            ]

        self._start(command, self._apiserver_is_ready)

    def start_controllers(self, names: Sequence[str]) -> None:
        """Starts the controller manager, and returns before it is at work."""
        assert self.binaries.controller_manager
        command: list[str | Path] = [
            self.binaries.controller_manager,
            f"--kubeconfig={self.kubeconfig(CONTROLLERS)}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
            f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",
            f"--root-ca-file={self.authority}",
            f"--service-account-private-key-file={self.folder / 'service-accounts.key'}",
        ]
        self._start(lambda: command, lambda: True)

    def client(self, user: str) -> api.Client:
        if user not in self._clients:
            options = kubeconfig.Options(self.kubeconfig(user))
            self._clients[user] = api.connect(options, writable=True)
        return self._clients[user]

    def kubeconfig(self, user: str) -> Path:
        authority = base64.b64encode(self.authority.read_bytes()).decode()
        cluster = {
            "server": self.url,
            "certificate-authority-data": authority,
        }
        context = {"cluster": "sandbox", "user": user, "namespace": "default"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "sandbox",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "sandbox", "context": context}],
        }
        return self.file(f"{user}.kubeconfig", json.dumps(config))

    def check(self) -> None:
        for child in self._children:
            if child.exit_code() is not None:
                raise SandboxError(f"the sandbox's {child.name} stopped: {_last_words(child)}")
        for thread in self.threads:
            if not thread.is_alive():
                raise SandboxError(f"the sandbox's {thread.name} stopped")

    def wait_for(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise SandboxError(
                    f"the sandbox gave up after {_START_SECONDS}s of waiting for {what}"
                )
            time.sleep(0.02)

    def stop(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()
        while self._children:
            self._children.pop().kill()

    def _start(self, command: Callable[[], list[str | Path]], ready: Callable[[], bool]) -> None:
        # Without the second, etcd 3.4 will not start on that architecture.
        env = {"GOGC": str(self.garbage_percent), "ETCD_UNSUPPORTED_ARCH": "arm64"}
        for _ in range(_PORT_ATTEMPTS):
            words = command()
            try:
                child = Child(words, self.folder / f"{Path(words[0]).name}.log", env)
            except OSError as error:
                raise SandboxError(f"cannot run {words[0]}: {error.strerror}") from error
            self._children.append(child)
            deadline = time.monotonic() + _START_SECONDS
            while child.exit_code() is None and time.monotonic() < deadline:
                with suppress(OSError, ClusterError):
                    if ready():
                        return
                time.sleep(0.1)  # each look costs a TLS handshake, at the start's expense
            self._children.pop().kill()
            # Another process can take a port between our choosing it and the server's bind.
            if "address already in use" not in " ".join(child.tail(5)):
                break
        raise SandboxError(f"the sandbox's {child.name} did not start: {_last_words(child)}")

    def _etcd_is_ready(self) -> bool:
        with socket.create_connection(("127.0.0.1", self.etcd_port), timeout=5) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            return b" 200 " in connection.recv(64)

    def _apiserver_is_ready(self) -> bool:
        """Whether it serves. This asks without a client, whose retries would be late."""
        if not self.serving_key.exists():  # it is written after the certificate
            return False
        headers = [("Authorization", f"Bearer {self.tokens[STAND_IN]}")]
        paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
        with transport.Pool(transport.Route(self.url, self.authority.read_bytes())) as pool:
            requests = (transport.HttpRequest("GET", self.url + path, headers) for path in paths)
            return all(pool.send(request, _START_SECONDS).status == 200 for request in requests)

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(text)
        return path


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def _signing_key() -> str:
    key = ec.generate_private_key(ec.SECP256R1())
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(*forms, serialization.NoEncryption()).decode()


def _last_words(child: Child) -> str:
    return next(iter(child.tail(1)), "it printed nothing")[:400]
