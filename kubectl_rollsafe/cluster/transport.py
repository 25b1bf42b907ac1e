"""One HTTP exchange, on the `kubernetes` package's REST client. No other module imports it.

The package's kubeconfig loader, models and retries are not used: each differs from kubectl in
ways that would change the cluster, the user or the object. Importing the package takes about half a
second, so a run from files must not import this module.
"""

import base64
import os
import re
import ssl
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

import jiter
import urllib3
from kubernetes.client import Configuration
from kubernetes.client.exceptions import ApiException
from kubernetes.client.rest import RESTClientObject

from kubectl_rollsafe.cluster import noproxy, tls
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube.objects import Object

# Connections kept open: more than any caller has threads.
_POOL_SIZE = 32
_CONNECT_SECONDS = 10.0

Fault = Literal["unreachable", "dropped", "timeout", "refused"]


class TransportError(ClusterError):
    """A request that got no answer.

    `unreachable` and `refused` (by TLS or a proxy) mean that the request never arrived.
    """

    def __init__(self, fault: Fault, problem: str) -> None:
        super().__init__(problem)
        self.fault = fault


@dataclass(frozen=True)
class Route:
    url: str
    authority: bytes = b""
    insecure: bool = False
    server_name: str = ""
    proxy: str = field(default="", repr=False)
    """Empty leaves the choice to HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""


@dataclass(frozen=True, repr=False)
class HttpRequest:
    method: str
    url: str
    headers: Sequence[tuple[str, str]]
    body: Any = None
    """Data for a JSON or form content type, and bytes for any other."""


@dataclass(frozen=True, repr=False)
class Response:
    status: int
    retry_after: str
    data: bytes
    warnings: Sequence[str] = ()

    def json(self) -> Object | None:
        try:
            # Twice as quick as `json`, and equal strings share their memory.
            value = jiter.from_json(self.data, allow_inf_nan=False)
        except ValueError:
            return None
        return value if isinstance(value, dict) else None


class Pool:
    """Connections along one route with one client certificate. Threads may share it."""

    def __init__(self, route: Route, certificate: bytes = b"") -> None:
        secure = route.url.startswith("https:")
        context = tls.context(route.authority, route.insecure, certificate) if secure else None
        self._rest = RESTClientObject(_configuration(route, context))
        # `Configuration` takes no TLS context, and keys only as files that outlive each connection.
        self._rest.pool_manager.connection_pool_kw["ssl_context"] = context
        if route.insecure:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._rest.close()

    def send(self, request: HttpRequest, timeout: float | None) -> Response:
        started = time.monotonic()
        try:
            response = self._rest.request(
                request.method,
                request.url,
                headers=_headers(request.headers),
                _request_timeout=(min(timeout or _CONNECT_SECONDS, _CONNECT_SECONDS), timeout),
                **_payload(request),
            ).response
            blocks = []
            # A socket's timeout starts anew with every byte, so the whole is timed here.
            while block := response.read1(1 << 20):
                blocks.append(block)
                if timeout and time.monotonic() - started > timeout:
                    response.close()
                    raise TimeoutError
        except (urllib3.exceptions.HTTPError, OSError, ApiException) as error:
            raise _translated(error, timeout) from error
        said = _warnings(response.headers.get("Warning", ""))
        retry_after = response.headers.get("Retry-After", "")
        return Response(response.status, retry_after, b"".join(blocks), said)

    def lines(self, request: HttpRequest) -> Iterator[bytes]:
        """The whole lines of a successful answer as they come, until it ends or breaks off."""
        with suppress(urllib3.exceptions.HTTPError, OSError, ApiException):
            headers = _headers(request.headers)
            response = self._rest.request(request.method, request.url, headers=headers).response
            with closing(response):
                if response.status == 200:
                    yield from (line for line in response if line.endswith(b"\n"))


def _warnings(header: str) -> list[str]:
    """The texts in a Warning header, which has each as `299 - "text"`, in UTF-8."""
    texts = re.findall(r'299 \S+ "((?:[^"\\]|\\.)*)"', header)
    return [re.sub(r"\\(.)", r"\1", t).encode("latin-1").decode(errors="replace") for t in texts]


def _payload(request: HttpRequest) -> dict[str, Any]:
    is_form = ("Content-Type", "application/x-www-form-urlencoded") in request.headers
    return {"post_params" if is_form else "body": request.body}


def _headers(pairs: Sequence[tuple[str, str]]) -> urllib3.HTTPHeaderDict:
    """The headers for urllib3. Names may repeat, and values go out as UTF-8, not Latin-1."""
    return urllib3.HTTPHeaderDict([(k, v.encode().decode("latin-1")) for k, v in pairs])


def _configuration(route: Route, context: ssl.SSLContext | None) -> Configuration:
    proxy, proxy_headers = _proxy(route)
    configuration = Configuration(
        host=route.url,
        verify_ssl=not route.insecure,
        tls_server_name=route.server_name,
        # Strings, even if empty: for None the package would pick a proxy by rules of its own.
        proxy=proxy,
        no_proxy="",
        proxy_headers=proxy_headers,
        proxy_ssl_context=context,
        connection_pool_maxsize=_POOL_SIZE,
        # Also turns off redirects, which would carry the credential elsewhere.
        retries=False,
    )
    configuration.keep_alive = True
    return configuration


def _proxy(route: Route) -> tuple[str, dict[str, str]]:
    server = urlsplit(route.url)
    url = route.proxy
    if not url and not noproxy.bypasses(route.url, _environment("NO_PROXY")):
        url = _environment(f"{server.scheme.upper()}_PROXY")
    if not url:
        return "", {}
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        address = parts.netloc.rpartition("@")[2]
        usable = parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.scheme not in ("http", "https", "socks5", "socks5h"):
        raise ClusterError("the proxy's address is not an http, https or socks5 URL")
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else ""
    if parts.scheme.startswith("socks"):
        # Go lets the proxy resolve names, under either scheme.
        return f"socks5h://{parts.netloc}", {}
    basic = {"Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    return f"{parts.scheme}://{address}", basic if login else {}


def _environment(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower()) or ""


def _translated(error: BaseException, timeout: float | None) -> TransportError:
    chain = list(_chain(error))
    errors = urllib3.exceptions

    def first(*kinds: type[BaseException]) -> Any:
        return next((link for link in chain if isinstance(link, kinds)), None)

    if untrusted := first(ssl.SSLCertVerificationError):
        return TransportError("refused", f"certificate not trusted: {untrusted.verify_message}")
    if (failed := first(ssl.SSLError)) and not isinstance(failed, ssl.SSLEOFError):
        reason = str(getattr(failed, "reason", None) or "unknown").lower().replace("_", " ")
        return TransportError("refused", f"TLS failed: {reason}")
    root = chain[-1]
    problem = str(getattr(root, "strerror", None) or root)
    if first(errors.ProxyError) and not first(ConnectionResetError, errors.ReadTimeoutError):
        return TransportError("refused", f"the proxy failed: {problem}")
    if first(errors.NewConnectionError):
        return TransportError("unreachable", problem.lower())
    if first(errors.ConnectTimeoutError):
        return TransportError("timeout", "connecting timed out")
    if first(errors.TimeoutError, TimeoutError):
        return TransportError("timeout", f"no answer in {timeout or _CONNECT_SECONDS:g}s")
    return TransportError("dropped", "the connection was dropped")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
