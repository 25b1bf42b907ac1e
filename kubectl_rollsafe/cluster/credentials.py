"""What proves who the user is, renewed when it expires or the server turns it down."""

import base64
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from kubectl_rollsafe.cluster.kubeconfig import Entry
from kubectl_rollsafe.errors import RollsafeError

# The kubelet rotates a projected token well before it expires, so this is often enough.
_TOKEN_FILE_SECONDS = 60


@dataclass(frozen=True)
class Credential:
    authorization: str = field(default="", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    """A client certificate and its key, as PEM."""
    expires: float = math.inf


class CredentialCache:
    """Shares one credential among threads, so that a login prompt appears once."""

    def __init__(self, obtain: Callable[[], Credential]) -> None:
        self._obtain = obtain
        self._lock = threading.Lock()
        self._held: Credential | None = None
        self._failure: RollsafeError | None = None

    def current(self, refused: Credential | None = None) -> Credential:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._held is None or self._held is refused or self._held.expires <= time.time():
                try:
                    self._held = self._obtain()
                except RollsafeError as error:
                    self._failure = error
                    raise
            return self._held


def bearer(token: str, user: Entry) -> str:
    if not (token.isascii() and token.isprintable()):
        raise user.error("the token holds a line break or another character that HTTP cannot carry")
    return f"Bearer {token}" if token else ""


def client_certificate(user: Entry) -> bytes:
    certificate = user.pem("client-certificate")
    if not certificate:
        return b""
    if not (key := user.pem("client-key")):
        raise user.error("a client certificate needs its client-key")
    return certificate + b"\n" + key


def is_written_down(user: Entry) -> bool:
    return any(user.text(key) for key in ("token", "tokenFile", "username"))


def written_down(user: Entry) -> Credential:
    """The token, token file, password and certificate of the user entry itself."""
    certificate = client_certificate(user)
    token, username = user.text("token"), user.text("username")
    if username:
        if token or user.text("tokenFile"):
            raise user.error("both a token and a username are set")
        pair = base64.b64encode(f"{username}:{user.text('password')}".encode()).decode()
        return Credential(f"Basic {pair}", certificate)
    if not user.text("tokenFile"):
        return Credential(bearer(token, user), certificate)
    try:
        token = user.file("tokenFile").decode(errors="replace").strip() or token
    except RollsafeError:
        if not token:
            raise
    if not token:
        raise user.error("the file that tokenFile names is empty")
    return Credential(bearer(token, user), certificate, time.time() + _TOKEN_FILE_SECONDS)
