import pytest

from tests.cluster.logins import Logins


@pytest.fixture
def logins(plane, tmp_path, monkeypatch):
    return Logins(plane, "default", tmp_path, monkeypatch)
