"""Each rule has a row in the benchmark, and does the same work for each further object."""

import cProfile
import re

import pytest

from kubectl_rollsafe.impact.rules import catalog
from tests.bench import growth
from tests.support import changes, cli, clusters

JUDGING = re.compile(r"rollsafe/(impact/(?!results|wording)|predict/|kube/selectors)")
CHECKS = (*catalog.CONSEQUENCES, *(rule.check for rules in catalog.ROUNDS for rule in rules))


@pytest.mark.parametrize("rule", [check.__module__.rpartition(".")[2] for check in CHECKS])
def test_no_function_is_called_for_each_pair_of_objects(rule, tmp_path):
    change = growth.RULES[rule]
    change = changes.ALL[change] if isinstance(change, str) else change

    def calls(count):
        many = growth.multiplied(change, count)
        live = clusters.snapshot(tmp_path / "live.json", many.cluster)
        profile = cProfile.Profile(builtins=False)
        done = profile.runcall(cli.run, *many.command(tmp_path), "--live", live)
        assert count > 1 or done.returncode == change.code, done.stdout + done.stderr
        found = profile.getstats()
        return sum(each.callcount for each in found if JUDGING.search(each.code.co_filename))

    _, few, more, most = map(calls, (1, 7, 8, 9))
    assert 0 < most - more <= more - few
