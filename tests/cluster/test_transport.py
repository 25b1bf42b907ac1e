import gzip
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import ClusterError
from tests.cluster.logins import encoded
from tests.support import proxies
from tests.support.incidents import VECTOR

# Only the tunnels ever see this name, and they lead to the test's own control plane.
BEHIND_PROXY = {"server": "https://cluster.test:6443", "tls-server-name": "127.0.0.1"}


def test_an_http_proxy_gets_its_password_and_ignores_no_proxy(logins, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with proxies.connect_tunnel(logins.plane) as proxy:
        logins.use({"token": logins.token("a")}, **{"proxy-url": f"http://u:p%40@{proxy.address}"})
        assert logins.agreed() == "a"
    [(_, authorization)] = set(proxy.seen)
    assert (authorization, len(proxy.seen)) == (f"Basic {encoded(b'u:p@')}", 2)


def test_a_socks_proxy_resolves_the_name(logins):
    with proxies.socks_tunnel(logins.plane) as proxy:
        url = f"socks5://u:p%40@{proxy.address}"
        logins.use({"token": logins.token("a")}, **BEHIND_PROXY, **{"proxy-url": url})
        assert logins.agreed() == "a"
    assert proxy.seen == [(b"cluster.test", b"u", b"p@")] * 2


def test_the_environments_proxy_is_not_for_loopback(logins, monkeypatch):
    with proxies.connect_tunnel(logins.plane) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
        monkeypatch.setenv("NO_PROXY", "other.test")
        logins.use({"token": logins.token("a")})
        assert (logins.agreed(), proxy.seen) == ("a", [])
        logins.use({"token": logins.token("a")}, **BEHIND_PROXY)
        assert (logins.agreed(), len(proxy.seen)) == ("a", 2)


def test_connections_are_reused(logins):
    with proxies.connect_tunnel(logins.plane) as proxy:
        logins.use(logins.admin, **{"proxy-url": f"http://{proxy.address}"})
        with api.connect(Options()) as client, ThreadPoolExecutor(8) as threads:
            list(threads.map(client.request, ["GET"] * 100, ["/version"] * 100))
    assert 1 <= len(proxy.seen) <= 8


@pytest.mark.parametrize(
    "cluster", [{"tls-server-name": "other"}, {"certificate-authority-data": None}]
)
def test_an_untrusted_server_is_refused(logins, cluster):
    logins.use(logins.admin, **cluster)
    assert "x509" in logins.kubectl("get", "--raw", "/version").stderr
    with pytest.raises(ClusterError, match=r"^cannot reach https://.*: certificate not trusted"):
        logins.ours()


def test_verification_can_be_turned_off(logins):
    cluster = {"insecure-skip-tls-verify": True, "certificate-authority-data": None}
    logins.use({"token": logins.token("a")}, **cluster)
    assert logins.agreed() == "a"


@pytest.mark.parametrize("scheme", ["", "http", "socks5"])
def test_nobody_listens(logins, scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        through = {"proxy-url": f"{scheme}://u:hunter2@{address}"}
        logins.use(logins.admin, **(through if scheme else {"server": f"https://{address}"}))
        with pytest.raises(
            ClusterError, match=r"(?i)^cannot reach .*connection refused$"
        ) as caught:
            logins.ours()
    assert "hunter2" not in str(caught.value)


def test_gzip_a_path_prefix_and_no_credentials_in_the_clear(logins):
    def answer(request):
        assert request.headers["Accept-Encoding"] == "gzip"
        assert "Authorization" not in request.headers
        request.reply(200, gzip.compress(b'{"minor": "31+"}'), {"Content-Encoding": "gzip"})

    with proxies.http(answer) as server:
        logins.use({"token": "hunter2"}, server=f"http://{server.address}/clusters/a/")
        assert logins.kubectl("get", "--raw", "/version").stdout == '{"minor": "31+"}'
        with api.connect(Options()) as client:
            assert client.minor() == 31
    assert server.seen[-1] == "/clusters/a/version"


@pytest.mark.parametrize("trickle", [False, True])
def test_the_timeout_covers_the_whole_request(logins, trickle):
    done = threading.Event()

    def answer(request):
        if trickle:
            request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
        while not done.wait(0.02):
            request.wfile.write(b" " * trickle)

    with proxies.http(answer) as server:
        logins.use({}, server=f"http://{server.address}")
        with pytest.raises(ClusterError, match=r"no answer in 0\.3s"):
            logins.ours(request_timeout="300ms")
        done.set()


def test_the_log_has_no_credential_or_body(logins, capsys):
    logins.use({"token": logins.token("a")})
    logins.ours(verbosity=9)
    out, log = capsys.readouterr()
    method, url, code, _, _, unit = log.split()
    assert (out, method, code, unit) == ("", "POST", "201", "ms")
    assert url.endswith("/selfsubjectreviews?dryRun=All")


def imported_by(*arguments, env):
    """The top-level modules that a run of the plugin imports."""
    command = [sys.executable, "-X", "importtime", "-m", "kubectl_rollsafe", *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_the_client_is_imported_only_to_contact_a_cluster(plane, namespace):
    client = {"kubernetes", "ssl", "urllib3"}
    files = ("--live", VECTOR / "live.yaml", "-f", VECTOR / "desired-broken.yaml")
    assert imported_by("preview", *files, env=plane.env) & {*client, "rattler"} == set()
    assert imported_by("inspect", "-n", namespace, env=plane.env) >= client
