"""`make test-node`: each test previews a change, really makes it, and compares the two."""

import signal

import pytest

from tests.node import machine
from tests.node.cluster import Cluster


@pytest.fixture(scope="session")
def settings():
    """The machine's, from before the node. They must be the same after it."""
    if cause := machine.unfit():
        pytest.exit(cause, returncode=2)
    before = machine.settings()
    yield before
    assert machine.changed_since(before) == []


@pytest.fixture(scope="session")
def plane(settings):
    # As for Ctrl-C, so that the node's cgroups are removed.
    for stop in signal.SIGTERM, signal.SIGHUP:
        signal.signal(stop, signal.default_int_handler)
    with Cluster() as running:
        yield running


@pytest.fixture
def namespace(plane):
    yield (name := plane.namespace())
    plane.must("DELETE", plane.path("namespace", name=name))


@pytest.fixture
def figure(record_property):
    """Adds a line to the figures at the end of the run."""
    return lambda text: record_property("figure", text)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("on a real node")
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for _, text in report.user_properties:
            terminalreporter.line(text)
