"""What the user's machine trusts: its certificate authorities, and its credential plugins."""

import json
import os
import sys

import pytest

from kubectl_rollsafe.cluster import api, tls
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import ClusterError
from tests.cluster.logins import identity


def whoami():
    with api.connect(Options()) as client:
        return identity(client)["username"]


@pytest.mark.parametrize("place", ["_BUNDLES", "_FOLDERS", "keychain"])
def test_with_no_authority_the_systems_are_trusted(logins, monkeypatch, place):
    logins.use(logins.admin, **{"certificate-authority-data": None})
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.delenv(name, raising=False)
    if place == "keychain":
        monkeypatch.setattr(tls, "platform", type("Mac", (), {"system": lambda: "Darwin"}))
    with pytest.raises(ClusterError, match="certificate"):
        whoami()
    (file := logins.folder / "authorities" / "company.pem").parent.mkdir()
    file.write_bytes(logins.authority)
    if place == "keychain":  # here truststore asks OpenSSL
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
    else:
        monkeypatch.setattr(
            tls, place, ("/absent", str(file if place == "_BUNDLES" else file.parent))
        )
    assert whoami()


@pytest.mark.parametrize(
    ("policy", "allowlist", "runs"),
    [
        ("AllowAll", None, True),
        ("DenyAll", None, False),
        ("Allowlist", [{"command": "plugin"}], True),
        ("Allowlist", [{"name": "plugin"}], True),
        ("Allowlist", [{"command": sys.executable}], False),
        ("Misspelt", [{"command": "plugin"}], False),
    ],
)
def test_a_plugin_that_the_kuberc_refuses_is_not_run(logins, monkeypatch, policy, allowlist, runs):
    logins.use(logins.plugin({"token": logins.admin["token"]}))
    kuberc = {"credentialPluginPolicy": policy, "credentialPluginAllowlist": allowlist}
    (logins.folder / "kuberc").write_text(json.dumps(kuberc))
    monkeypatch.setenv("KUBERC", str(logins.folder / "kuberc"))
    monkeypatch.setenv("PATH", str(logins.folder), prepend=os.pathsep)
    if runs:
        assert whoami()
    else:
        with pytest.raises(ClusterError, match="is not allowed by credentialPluginPolicy in"):
            whoami()
    assert (logins.folder / "runs").exists() == runs
