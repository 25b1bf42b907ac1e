import json

import pytest

from kubectl_rollsafe.cluster import noproxy
from tests.support import cli

# The answers of golang.org/x/net/http/httpproxy, which kubectl goes by.
GO = json.loads((cli.ROOT / "tests/data/noproxy.json").read_text())


@pytest.mark.parametrize("setting", GO["bypassed"])
def test_the_proxy_is_bypassed_as_in_go(setting):
    assert [url for url in GO["urls"] if noproxy.bypasses(url, setting)] == GO["bypassed"][setting]
