"""Requests to one cluster as one user: credentials, impersonation, retries and the request log."""

import functools
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any
from urllib.parse import urlsplit

import kubectl_rollsafe
from kubectl_rollsafe.cluster import credentials, kubeconfig, transport
from kubectl_rollsafe.cluster.credentials import Credential
from kubectl_rollsafe.errors import ClusterError

# Ten is kubectl's number for a server that says when to come back. The rest are judgments. A 500
# for a write is mostly a verdict (a broken webhook, an unusable patch), so it gets few tries.
_RETRIES = {"throttled": 10, "fault": 5, "verdict": 2}
FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 30.0


class Session:
    def __init__(self, target: kubeconfig.Context, options: kubeconfig.Options) -> None:
        self._route = _route(target.cluster)
        self._timeout = kubeconfig.timeout(options)
        self._verbose = options.verbosity > 0
        self._credentials = credentials.CredentialCache(_login(target, self._route))
        self._headers = [
            ("User-Agent", f"kubectl-rollsafe/{kubectl_rollsafe.__version__}"),
            *([] if target.cluster.flag("disable-compression") else [("Accept-Encoding", "gzip")]),
            *kubeconfig.impersonation(target.user, options),
        ]
        self._pools: dict[bytes, transport.Pool] = {}
        self._lock = threading.Lock()
        self._has_answered = False
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for pool in self._pools.values():
            pool.close()

    def send(
        self, method: str, path: str, headers: list[tuple[str, str]], body: Any, *, harmless: bool
    ) -> transport.Response:
        """The last answer, of any status. Only a harmless request is repeated once it arrived."""
        credential = self._credentials.current()
        renewed = False
        tries: Counter[str] = Counter()
        while True:
            try:
                response = self._exchange(method, path, headers, body, credential)
            except transport.TransportError as error:
                # A server that never answered is down or misnamed; one that did may be restarting.
                restarting = error.fault == "unreachable" and self._has_answered
                if not (restarting or (harmless and error.fault == "dropped")):
                    raise self._gave_up(error, harmless) from error
                if not _pause(tries, "fault"):
                    raise self._gave_up(error, harmless) from error
            else:
                if response.status == 401 and not renewed:
                    renewed = True
                    if self._credentials.current(refused=credential) == credential:
                        return response
                elif not _pause(tries, _trouble(method, response, harmless), response.retry_after):
                    return response
            credential = self._credentials.current()

    def follow(self, path: str) -> Iterator[bytes]:
        """The lines of an endless answer, asked for again when it breaks off, until `close`."""
        while not self._closed:
            credential = self._credentials.current()
            headers = [("Authorization", credential.authorization)]
            with transport.Pool(self._route, credential.certificate) as pool:
                yield from pool.lines(transport.HttpRequest("GET", self._route.url + path, headers))
            sleep(FIRST_PAUSE)

    def _exchange(
        self,
        method: str,
        path: str,
        headers: list[tuple[str, str]],
        body: Any,
        credential: Credential,
    ) -> transport.Response:
        proof = [("Authorization", credential.authorization)] if credential.authorization else []
        url = self._route.url + path
        request = transport.HttpRequest(method, url, self._headers + proof + headers, body)
        with self._lock:
            if credential.certificate not in self._pools:
                pool = transport.Pool(self._route, credential.certificate)
                self._pools[credential.certificate] = pool
        started = monotonic()
        outcome = "failed"
        try:
            response = self._pools[credential.certificate].send(request, self._timeout)
            outcome = str(response.status)
        finally:
            if self._verbose:
                milliseconds = (monotonic() - started) * 1000
                sys.stderr.write(f"{method} {url} {outcome} in {milliseconds:.0f} ms\n")
        self._has_answered = True
        return response

    def _gave_up(self, error: transport.TransportError, harmless: bool) -> ClusterError:
        in_doubt = not harmless and error.fault in ("dropped", "timeout")
        doubt = "; the write may or may not have been stored" if in_doubt else ""
        return ClusterError(f"cannot reach {self._route.url}: {error}{doubt}")


def _trouble(method: str, response: transport.Response, harmless: bool) -> str | None:
    if response.status == 429:
        return "throttled"
    if not harmless or response.status not in (500, 502, 503, 504):
        return None
    if response.retry_after:
        return "throttled"
    return "verdict" if response.status == 500 and method != "GET" else "fault"


def _pause(tries: Counter[str], trouble: str | None, retry_after: str = "") -> bool:
    """Waits for the next try, if this kind of trouble has one left."""
    if trouble is None or tries[trouble] >= _RETRIES[trouble]:
        return False
    backoff = FIRST_PAUSE * 2 ** min(tries[trouble], 5)
    sleep(min(float(retry_after) if retry_after.isdecimal() else backoff, _LONGEST_PAUSE))
    tries[trouble] += 1
    return True


def _route(cluster: kubeconfig.Entry) -> transport.Route:
    server = cluster.text("server")
    try:
        parts = urlsplit(server if "://" in server else f"http://{server}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in server:
        raise cluster.error("server is not an http or https URL")
    authority = cluster.pem("certificate-authority")
    insecure = cluster.flag("insecure-skip-tls-verify")
    if authority and insecure:
        raise cluster.error("a certificate authority and insecure-skip-tls-verify are both set")
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    name, proxy = cluster.text("tls-server-name"), cluster.text("proxy-url")
    return transport.Route(url, authority, insecure, name, proxy)


def _login(target: kubeconfig.Context, route: transport.Route) -> Callable[[], Credential]:
    """The function that gets the user's credential.

    As in kubectl, what the user entry itself holds beats a plugin or a provider.
    """
    user = target.user
    plugin, provider = user.child("exec"), user.child("auth-provider")
    if not route.url.startswith("https:"):
        # kubectl sends no credentials in the clear.
        return Credential
    if plugin.fields and provider.fields:
        raise user.error("exec and auth-provider are both set")
    if not credentials.is_written_down(user):
        if provider.fields:
            from kubectl_rollsafe.cluster import oidc

            return oidc.Provider(user).credential
        if plugin.fields and not credentials.client_certificate(user):
            from kubectl_rollsafe.cluster import execplugin

            return functools.partial(execplugin.run, plugin, target.cluster)
    return functools.partial(credentials.written_down, user)
