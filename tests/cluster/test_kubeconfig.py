import json
import random
from urllib.parse import urlsplit

import pytest

from kubectl_rollsafe.cluster import api, kubeconfig
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import InputError, RollsafeError
from tests.cluster.logins import config, encoded, identity


def test_the_first_current_context_wins(logins):
    a, b = (config(logins.cluster, {"token": logins.token(n)}, n) for n in "ab")
    logins.use_files(None, "", {"current-context": ""}, a, b, {"current-context": ""})
    assert logins.agreed() == "a"
    assert logins.agreed("--context=b", context="b") == "b"


def test_the_first_definition_wins_whole(logins):
    first = config(logins.cluster, {"token": logins.token("a")})
    second = config({"tls-server-name": "other"}, {**logins.admin, "as": "b"}, namespace="other")
    logins.use_files(first, second)
    assert logins.agreed() == "a"
    assert kubeconfig.load(Options()).namespace == "default"


def test_the_flag_beats_the_variable(logins):
    path = logins.use({"token": logins.token("a")}).rename(logins.folder / "chosen")
    logins.use({"token": logins.token("b")})
    assert logins.agreed("--kubeconfig", path, kubeconfig=path) == "a"


def test_paths_are_relative_to_their_file(logins):
    certificate, key = logins.plane.authority.issue("carol")
    for name, data in {"ca": logins.authority, "crt": certificate, "key": key}.items():
        (logins.folder / name).write_bytes(data)
    cluster = {"certificate-authority": "ca", "certificate-authority-data": None}
    logins.use({"client-certificate": "crt", "client-key": "key"}, **cluster)
    assert logins.agreed() == "carol"


def test_impersonation(logins):
    extra = {"example.com/scope": ["one", "two"]}
    other = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b,c"], "as-user-extra": extra}
    logins.use(logins.admin | other)
    assert logins.agreed() == "zoë"
    assert logins.ours()["extra"] == extra
    assert logins.agreed("--as-group=d", as_groups=["d"]) == "zoë"
    assert logins.agreed("--as=dave", as_user="dave") == "dave"
    logins.use(logins.admin)
    with pytest.raises(InputError, match="needs a user too"):
        logins.ours(as_groups=["d"])


def test_in_a_pod(logins, monkeypatch):
    files = {"token": logins.token("pod"), "ca.crt": logins.authority.decode(), "namespace": "own"}
    for name, text in files.items():
        (logins.folder / name).write_text(text)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", logins.folder)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(logins.plane.url).port))
    logins.use_files(None)
    with api.connect(Options()) as client:
        assert (client.context, client.namespace) == ("in-cluster", "own")
        assert identity(client)["username"].endswith(":pod")
    with pytest.raises(InputError, match="context 'typo' is not in"):
        api.connect(Options(context="typo"))
    logins.use({"token": logins.token("a")})
    assert logins.ours()["username"].endswith(":a")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"current-context": "gone"}, "context 'gone' is not in the kubeconfig"),
        ({"current-context": ""}, "has no current context"),
        ({"clusters": None}, "context 'test': cluster 'test' is not in"),
        ({"users": []}, "context 'test': user 'test' is not in"),
        ({"users": [{"name": "a"}, {"name": "a"}]}, "user 'a' is defined twice"),
        ({"users": {"test": {}}}, "users must be a list of maps"),
        ({"kind": "Pod"}, "not a kubeconfig"),
        ({"clusters": [{"name": "test", "cluster": {}}]}, "server is not an http or https URL"),
    ],
)
def test_unusable_files(logins, change, message):
    logins.use_files(config(logins.cluster, logins.admin) | change)
    with pytest.raises(InputError, match=message):
        logins.ours()


def test_missing_files(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "gone"))
    with pytest.raises(InputError, match="no kubeconfig was found"):
        kubeconfig.load(Options())
    with pytest.raises(InputError, match="gone: no such file"):
        kubeconfig.load(Options(tmp_path / "gone"))


def test_wrong_values_give_one_line_and_no_credential(logins):
    user_keys = """token tokenFile username password client-certificate client-certificate-data
        client-key client-key-data as as-groups as-user-extra exec auth-provider"""
    cluster_keys = "certificate-authority certificate-authority-data insecure-skip-tls-verify"
    values = ["hunter2", "hunter2\n", "hunter2\0", encoded(b"hunter2"), 1, True, [1], {"a": 1}]
    rng = random.Random(5)
    refused = 0
    for _ in range(200):
        user = {key: rng.choice(values) for key in rng.sample(user_keys.split(), 2)}
        cluster = {rng.choice(cluster_keys.split()): rng.choice(values)}
        logins.use(user, **(cluster if rng.random() < 0.2 else {}))
        try:
            logins.ours()
        except RollsafeError as error:
            refused += 1
            assert "hunter2" not in str(error)
            assert "\n" not in str(error)
    assert refused > 150


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        (None, 120),
        ("0", None),
        ("0s", None),
        ("5", 5),
        ("1m30s", 90),
        ("250ms", 0.25),
        (".5h", 1800),
    ],
)
def test_timeouts(text, seconds):
    assert kubeconfig.timeout(Options(request_timeout=text)) == seconds


@pytest.mark.parametrize("text", ["1.5", "s", "1d", "5 s", "soon"])
def test_timeouts_that_kubectl_refuses(plane, text):
    assert plane.kubectl("get", "ns", f"--request-timeout={text}", check=False).returncode
    with pytest.raises(InputError, match="--request-timeout"):
        kubeconfig.timeout(Options(request_timeout=text))


def test_an_unknown_context_is_answered_with_the_closest(tmp_path):
    names = ["prod-eu", *(f"team-{number}" for number in range(9))]
    (tmp_path / "config").write_text(json.dumps({"contexts": [{"name": n} for n in names]}))
    with pytest.raises(InputError, match=r"which has prod-eu(, team-\d){4} and more"):
        kubeconfig.load(Options(str(tmp_path / "config"), "prod"))
