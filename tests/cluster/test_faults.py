"""The real control plane behind a proxy that adds the faults it cannot be made to show."""

import contextlib
import json

import pytest

from kubectl_rollsafe.cluster import api, session
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import objects, resources
from tests.support import proxies

CONFIGMAPS = resources.resolve("cm", resources.builtin())
NEW = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "new"}}


def refuse(code, **headers):
    return lambda request, _: request.reply(code, {"kind": "Status", "code": code}, headers)


def pass_on(request, forward):
    request.reply(*forward())


def drop(request, forward):
    forward()
    request.hang_up()


def cut_short(request, forward):
    request.reply(*forward(), cut=5)


@pytest.fixture
def faulty(plane, logins, monkeypatch):
    """Connects through a proxy whose first answers are these faults."""
    monkeypatch.setattr(session, "FIRST_PAUSE", 0.001)

    def connect(*faults, only=""):
        pending = iter(faults)

        def answer(request):
            body = json.loads(request.body or "null")
            fault = next(pending, pass_on) if only in request.path else pass_on
            fault(request, lambda: plane.request(request.command, request.path, body))

        proxy = stack.enter_context(proxies.http(answer))
        logins.use({}, server=f"http://{proxy.address}")
        return stack.enter_context(api.connect(Options(), writable=True)), proxy.seen

    with contextlib.ExitStack() as stack:
        yield connect


@pytest.fixture
def paged(plane, namespace, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    for name in "abcd":
        plane.create(objects.with_value(NEW, ["metadata", "name"], name), namespace)
    return plane.list("cm", namespace)


def new(namespace):
    return objects.with_value(NEW, ["metadata", "namespace"], namespace)


def test_a_list_outlasts_every_fault(faulty, namespace, paged):
    throttled = refuse(429, **{"Retry-After": "0"})
    client, _ = faulty(
        throttled, pass_on, refuse(500), drop, cut_short, pass_on, refuse(503), refuse(429)
    )
    assert client.list(CONFIGMAPS, namespace) == paged


@pytest.mark.parametrize("expiries", [1, 2])
def test_an_expired_token_restarts_the_list(faulty, namespace, paged, expiries):
    client, seen = faulty(*[refuse(410)] * expiries, only="continue=")
    assert client.list(CONFIGMAPS, namespace) == paged
    assert sum("continue=" not in path for path in seen) == expiries + 1
    assert ("limit=" in seen[-1]) == (expiries == 1)


@pytest.mark.parametrize(
    "fault",
    [
        refuse(429),
        refuse(500),
        refuse(403),
        refuse(302, Location="/version"),
        refuse(200),
        drop,
        cut_short,
        lambda request, _: request.reply(200, b"<html>Sign in</html>"),
    ],
)
def test_a_partial_list_is_never_returned(faulty, namespace, paged, fault):
    client, seen = faulty(*[fault] * 20, only="continue=")
    with pytest.raises(ClusterError):
        client.list(CONFIGMAPS, namespace)
    assert "continue=" in seen[-1]


def test_a_dry_run_is_repeated(faulty, namespace):
    client, seen = faulty(drop, refuse(429), refuse(500), refuse(504))
    assert objects.name(client.create(CONFIGMAPS, new(namespace), dry_run=True)) == "new"
    assert len(seen) == 5


@pytest.mark.parametrize(("fault", "message"), [(drop, "may or may not"), (refuse(504), "504")])
def test_a_write_that_may_have_landed_is_not_repeated(faulty, namespace, fault, message):
    client, seen = faulty(refuse(429), fault)
    with pytest.raises(ClusterError, match=message):
        client.create(CONFIGMAPS, new(namespace), dry_run=False)
    assert len(seen) == 2


def test_retry_after_is_honoured_within_reason(faulty, monkeypatch):
    pauses = []
    monkeypatch.setattr(session, "sleep", pauses.append)
    client, _ = faulty(*(refuse(429, **{"Retry-After": s}) for s in ("2", "86400", "Friday")))
    client.version()
    assert pauses == [2, 30, 0.004]


def test_a_proxys_404_is_not_a_missing_object(faulty):
    client, _ = faulty(lambda request, _: request.reply(404, b"no such route"))
    with pytest.raises(api.NotFoundError):
        client.get(CONFIGMAPS, "default", "a")


def test_discovery_without_aggregation(plane, faulty):
    # The proxy drops the Accept header, as an old server would ignore it.
    client, seen = faulty(*[refuse(503)] * 20, only="/apis/batch/v1")
    with api.connect(Options(plane.kubeconfig)) as direct:
        expected = {r for r in direct.resources() if r.group != "batch"}
    assert set(client.resources()) == expected
    assert "batch/v1" in client.undiscovered
    assert "/apis/apps/v1" in seen
