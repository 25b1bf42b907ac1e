import pytest

from tests.support import cli, reports

DECIDABLE = [f for f in reports.FOLDERS if "needs_admission" not in reports.expected(f)]
# The live object does not show who writes next, or how.
NEW_WRITER = {
    "field-manager-migration-leaves-field",
    "hpa-replicas-conflict",
    "last-applied-missing",
}


def preview(folder, *flags):
    return cli.answer(
        "preview", "--live", folder / "live.yaml", "-f", folder / "desired.yaml", *flags
    )


def named(name):
    return next(folder for folder in reports.FOLDERS if folder.name == name)


@pytest.mark.parametrize("folder", DECIDABLE, ids=lambda folder: folder.name)
def test_from_files(folder):
    case = reports.expected(folder)
    reports.check(preview(folder, *reports.flags(case)), case)


@pytest.mark.parametrize("folder", DECIDABLE, ids=lambda folder: folder.name)
def test_a_detected_write_mode_gives_the_same_answer_or_errs_towards_a_restart(folder):
    case, answer = reports.expected(folder), preview(folder)
    if folder.name in NEW_WRITER:
        assert (answer.code, answer.item(case["object"])["outcome"]) == (1, "restart")
    else:
        reports.check(answer, case)


def test_files_cannot_show_that_a_webhook_repeats_its_edit():
    item = preview(named("webhook-rewrites-image")).item()
    assert item["outcome"] == "restart"
    assert cli.causes(item) == {"spec.template.spec.containers[name=postgres].image": "foreign"}


@pytest.mark.parametrize(
    ("name", "manager"),
    [
        ("restarted-at-dropped", "kubectl-rollout"),
        ("last-applied-backfilled-from-live", "tracing-injector"),
        ("hpa-replicas-conflict", "kube-controller-manager"),
    ],
)
def test_the_other_party_is_named(name, manager):
    case = reports.expected(named(name))
    item = preview(named(name), *reports.flags(case)).item(case["object"])
    assert [cause["manager"] for cause in item["causes"]] == [manager]


def test_of_several_plausible_modes_the_worst_is_reported_and_the_others_named():
    item = preview(named("restarted-at-dropped")).item()
    assert (item["outcome"], item["write"]) == ("restart", "replace")
    assert item["alternatives"] == [{"assumption": "merge", "outcome": "none"}]


def test_recreating_after_a_refusal_loops_when_admission_repeats():
    folder = named("bare-pod-mutated-at-admission")
    assert (
        preview(folder, "--write", "replace", "--recreate-on-refusal").item()["outcome"] == "loop"
    )
