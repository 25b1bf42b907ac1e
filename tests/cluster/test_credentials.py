import os
import pty
import tempfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs

import pytest

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import ClusterError, RollsafeError
from tests.cluster.logins import encoded, identity
from tests.support import proxies

PAST, FUTURE = "2001-01-01T00:00:00Z", "2101-01-01T00:00:00Z"


def name(client):
    return identity(client)["username"].rpartition(":")[2]


def test_a_token_file_is_trimmed_and_beats_the_inline_token(logins):
    (logins.folder / "token").write_text(logins.token("file") + "\n")
    logins.use({"token": logins.token("inline"), "tokenFile": "token"})
    assert logins.agreed() == "file"


def test_a_rotated_token_file_is_read_again(logins):
    (logins.folder / "token").write_text("stale")
    logins.use({"tokenFile": "token"})
    with api.connect(Options()) as client:
        with pytest.raises(api.ApiError, match="does not accept the credentials"):
            name(client)
        (logins.folder / "token").write_text(logins.token("fresh"))
        assert name(client) == "fresh"


@pytest.mark.parametrize("memory_files", [True, False])
def test_inline_keys_leave_no_file(logins, monkeypatch, memory_files):
    certificate, key = map(encoded, logins.plane.authority.issue("carol"))
    logins.use({"client-certificate-data": certificate, "client-key-data": key})
    assert logins.agreed() == "carol"
    (scratch := logins.folder / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    if not memory_files:
        monkeypatch.delattr(os, "memfd_create", raising=False)
    with api.connect(Options()) as client:
        assert name(client) == "carol"
        assert not list(scratch.iterdir())


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_plugin_is_run_as_kubectl_runs_it(logins, version):
    user = logins.plugin(
        {"token": logins.token("plugin")},
        apiVersion=f"client.authentication.k8s.io/{version}",
        args=["a b", "$c"],
        env=[{"name": "GREETING", "value": "hello"}],
        provideClusterInfo=True,
    )
    (logins.folder / "ca").write_bytes(logins.authority)
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    cluster = {"certificate-authority": "ca", "certificate-authority-data": None}
    logins.use(user, extensions=extensions, **cluster)
    assert logins.agreed() == "plugin"
    theirs, ours = logins.runs()
    assert ours == theirs


def test_a_plugin_may_give_a_certificate(logins):
    certificate, key = (pem.decode() for pem in logins.plane.authority.issue("carol"))
    logins.use(logins.plugin({"clientCertificateData": certificate, "clientKeyData": key}))
    assert logins.agreed() == "carol"


def test_a_written_token_beats_a_plugin(logins):
    logins.use({"token": logins.token("inline"), **logins.plugin({"token": "unused"})})
    assert logins.agreed() == "inline"
    assert not logins.runs()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"code": "sys.exit(3)"}, "plugin ./plugin failed with exit code 3"),
        ({"command": "./gone", "installHint": "get\nit"}, "./gone is not installed: get it"),
        ({"code": "print('hunter2'); sys.exit()"}, "not an ExecCredential"),
        ({"code": "info['apiVersion'] += 'beta1'"}, "not an ExecCredential"),
        ({}, "neither a token nor a certificate"),
        ({"interactiveMode": "Always"}, "needs a terminal"),
        ({"interactiveMode": None}, "interactiveMode must be"),
    ],
)
def test_a_failed_plugin_stops_everything(logins, settings, message):
    logins.use(logins.plugin({}, **settings))
    assert logins.kubectl("get", "--raw", "/version").returncode
    before = len(logins.runs())
    with api.connect(Options()) as client:
        for _ in range(2):
            # Anyone may read /version, so going on without credentials would succeed.
            with pytest.raises(RollsafeError, match=message) as caught:
                client.version()
    assert "hunter2" not in str(caught.value)
    assert len(logins.runs()) <= before + 1


def test_a_plugin_can_prompt(logins, monkeypatch, capfd):
    code = "print('visit the login page', file=sys.stderr)"
    logins.use(
        logins.plugin({"token": logins.token("a")}, code=code, interactiveMode="IfAvailable")
    )
    logins.ours()
    assert capfd.readouterr() == ("", "visit the login page\n")
    leader, follower = pty.openpty()
    with os.fdopen(leader), os.fdopen(follower) as terminal:
        monkeypatch.setattr("sys.stdin", terminal)
        logins.ours()
    assert [run[0]["spec"]["interactive"] for run in logins.runs()] == [False, True]


def test_a_plugin_runs_again_on_expiry(logins):
    old = {"token": logins.token("old"), "expirationTimestamp": PAST}
    logins.use(logins.plugin(old, {"token": logins.token("new"), "expirationTimestamp": FUTURE}))
    with api.connect(Options()) as client:
        assert [name(client) for _ in range(3)] == ["old", "new", "new"]
    assert len(logins.runs()) == 2


def test_many_threads_renew_a_refused_token_once(logins):
    logins.use(logins.plugin({"token": "revoked"}, {"token": logins.token("new")}))
    with api.connect(Options()) as client, ThreadPoolExecutor(8) as threads:
        assert set(threads.map(name, [client] * 16)) == {"new"}
    assert len(logins.runs()) == 2


def oidc(**settings):
    base = {"client-id": "cli", "client-secret": "hunter2", "refresh-token": "again"}
    return {"auth-provider": {"name": "oidc", "config": base | settings}}


@pytest.fixture
def issuer(logins):
    def answer(request):
        if request.path == "/.well-known/openid-configuration":
            request.reply(200, {"token_endpoint": f"https://{server.address}/token"})
        elif parse_qs(request.body.decode()).get("client_secret") == ["hunter2"]:
            request.reply(
                200,
                {"id_token": token, "access_token": "unused"},
                {"Content-Type": "application/json"},
            )
        else:
            request.reply(401, {"error": "invalid_client"})

    token = logins.token("renewed")
    (logins.folder / "issuer.pem").write_bytes(b"".join(logins.plane.authority.issue("issuer")))
    with proxies.http(answer, logins.folder / "issuer.pem") as server:
        yield server


def test_oidc_uses_a_token_that_is_still_good(logins, issuer):
    logins.use(
        oidc(**{"idp-issuer-url": f"https://{issuer.address}", "id-token": logins.token("a")})
    )
    assert logins.agreed() == "a"
    assert not issuer.seen


def test_oidc_renews_without_touching_the_kubeconfig(logins, issuer):
    trust = {"idp-certificate-authority-data": encoded(logins.plane.authority.pem)}
    path = logins.use(oidc(**{"idp-issuer-url": f"https://{issuer.address}"}, **trust))
    before = path.read_bytes()
    assert logins.ours()["username"].endswith(":renewed")
    assert path.read_bytes() == before
    assert logins.agreed() == "renewed"


def test_oidc_checks_the_issuers_certificate(logins, issuer):
    logins.use(oidc(**{"idp-issuer-url": f"https://{issuer.address}"}))
    with pytest.raises(ClusterError, match="certificate not trusted"):
        logins.ours()
    assert not issuer.seen
