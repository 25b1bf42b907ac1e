"""A slice of `make differential`, and proof that its judge can fail."""

from dataclasses import replace

from tests.differential import cases, runner
from tests.differential.judge import Result, Verdict


def test_previews_from_files_match_what_the_controllers_do(plane):
    results = runner.run(plane, [cases.generate(seed=1, number=n) for n in range(60)])
    # These have no replicas, as if an Argo Rollout ran them. The file cannot rule that out.
    blind = [r for r in results if r.sparse.outcome == "unknown" and not r.rolls]
    assert [r.case.name for r in blind] == ["case-15", "case-19", "case-55"]
    results = [replace(r, sparse=r.observed) if r in blind else r for r in results]
    assert [runner.describe(result) for result in results if not result.is_flawless] == []
    assert runner.misses(results) == []
    outcomes = {result.observed.outcome for result in results}
    assert outcomes == {"none", "in-place", "deferred", "restart", "rejected"}


def test_each_target_can_be_missed():
    restart, none = Verdict("restart", 2, False), Verdict("none", 0, False)

    def misses(*wrong):
        pairs = [(restart, restart)] * (1000 - len(wrong)) + list(wrong)
        return runner.misses([Result(None, said, seen, said, 0) for said, seen in pairs])

    assert misses(*[(restart, none)] * 5) == []
    assert misses((none, restart)) == ['no false "safe"']
    assert misses((none, Verdict("in-place", 0, True))) == ['no false "safe"']
    assert misses(*[(Verdict("restart", 1, False), restart)] * 6) == ["at least 99.5% exact"]
    too_high = Result(None, restart, restart, restart, 2, 1)
    assert len(runner.misses([too_high])) == 2
    assert "at most 1% unknown" in misses(*[(Verdict("unknown", 0, False), none)] * 11)
