"""Each rule's answer to small changes, and to their harmless look-alikes."""

import pytest

from tests.support import changes, cli, clusters


@pytest.mark.parametrize("name", changes.ALL)
def test_a_change_gets_its_answer(name, tmp_path):
    change = changes.ALL[name]
    live = clusters.snapshot(tmp_path / "live.json", change.cluster)
    command = (*change.command(tmp_path), "--live", live)

    answer = cli.answer(*command)

    found = {n: set(cli.findings(answer.item(n))) for n in answer.outcomes}
    assert {n: codes for n, codes in found.items() if codes} == {
        n: set(codes) for n, codes in change.findings.items()
    }
    assert answer.code == change.code
    if change.says:
        assert change.says in " ".join(cli.run(*command).stdout.split())
