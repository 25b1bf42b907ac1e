"""The search for the fewest settings, on operators that are a function of what is held."""

import pytest

from kubectl_rollsafe.commands.rehearse.avoid import search, settings
from kubectl_rollsafe.errors import Gap, SandboxError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome, Pods, Verdict
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import Cause, Reason
from tests.support import builders

ROLLS = Verdict(Outcome.RESTART, Pods(3, 3))
STAYS = Verdict(Outcome.NONE, Pods(3))
UNSEEN = Gap("db", "it called its pods")


def item(name, verdict=ROLLS):
    return Item.about(builders.placed(builders.workload(name=name)), verdict=verdict)


def report(unseen=(), **verdicts):
    return Report("Rehearsal", "", tuple(map(item, verdicts, verdicts.values())), unseen)


def needing(**needs):
    """An operator under which each workload stays if all of its settings are held."""
    return lambda held: report(**{n: STAYS if set(s) <= held else ROLLS for n, s in needs.items()})


def searched(operator, names, **pointing):
    """What is found, and the keys that the saved release holds. Each setting is a letter.

    `pointing` has, for a workload, the settings that its causes point at, one cause for each.
    """
    old, new = (builders.placed(builders.config_map(dict.fromkeys(names, v))) for v in "12")
    leads = {
        each: [
            (
                item(workload).key,
                Cause((each.name, "image"), Reason.CHANGED, "x:1", f"{each.name}:2"),
            )
            for workload, letters in pointing.items()
            if each.name in letters
        ]
        for each in settings.differences(old, new, objects.key(new))
    }

    def held(documents):
        return {name for d in documents for name, value in d.obj["data"].items() if value == "1"}

    found, saved = search.Search(
        operator(set()), [Document(new, "")], leads, lambda d: operator(held(d)), print
    ).run()
    assert held(saved) == {each["name"] for each in found["settings"]}
    return found, "".join(sorted(held(saved)))


def test_settings_that_the_causes_point_at_take_one_rehearsal():
    found, held = searched(needing(db="ab", proxy="b"), "abcdefgh", db="ab", proxy="b")
    assert (held, found["rehearsals"], found["restarts"], found["restartsLeft"]) == ("ab", 1, 6, 0)
    assert [(each["saves"], each["putsOff"]) for each in found["settings"]] == [
        ({"prod/deployment/db": 3}, ["a:2"]),
        ({"prod/deployment/db": 3, "prod/deployment/proxy": 3}, ["b:2"]),
    ]


@pytest.mark.parametrize(
    ("needs", "pointing", "fewest"),
    [
        ({"db": "e"}, {}, "e"),
        ({"db": "bg"}, {}, "bg"),
        ({"db": "af"}, {"db": "a"}, "af"),
        ({"db": "a", "proxy": "f"}, {"db": "a"}, "af"),
        ({"db": "a", "proxy": "bz"}, {"db": "a", "proxy": "b"}, "a"),
    ],
)
def test_only_the_settings_that_help_are_kept(needs, pointing, fewest):
    found, held = searched(needing(**needs), "abcdefgh", **pointing)
    assert (held, found["complete"]) == (fewest, True)


def test_nothing_is_saved_where_nothing_helps():
    found, held = searched(needing(db="z"), "abc", db="a")
    assert (held, found["candidates"], found["restartsLeft"]) == ("", 3, 3)


def test_a_setting_that_breaks_the_operator_does_not_hide_one_that_helps():
    def operator(held):
        if "a" in held:
            raise SandboxError("unknown flag")
        return needing(db="d")(held)

    assert searched(operator, "abcd")[1] == "d"


@pytest.mark.parametrize(
    "harmed",
    [
        report(db=STAYS, proxy=Verdict(Outcome.RESTART, Pods(1, 1))),
        report(db=STAYS, proxy=Verdict(Outcome.DEFERRED, Pods(3))),
        report(db=STAYS, proxy=STAYS.lacking(UNSEEN)),
        report(db=STAYS.finding(Code.DATA_UNMOUNTED("Its claim goes.", "Mount it.")), proxy=STAYS),
        report((UNSEEN,), db=STAYS, proxy=STAYS),
        report(proxy=STAYS),
    ],
)
def test_a_setting_that_makes_anything_worse_is_not_offered(harmed):
    given = report(db=ROLLS, proxy=STAYS)
    assert searched(lambda held: harmed if held else given, "a", db="a")[1] == ""


def test_a_restart_that_is_only_out_of_sight_is_not_saved():
    found, held = searched(lambda h: report(db=STAYS.lacking(UNSEEN) if h else ROLLS), "a", db="a")
    assert (held, found["unproven"]) == ("", ["prod/deployment/db"])


def test_a_restart_that_is_only_put_off_is_said_to_be():
    later = Verdict(Outcome.DEFERRED, Pods(3))
    found, held = searched(lambda held: report(db=later if held else ROLLS), "a", db="a")
    assert (held, found["deferred"]) == ("a", ["prod/deployment/db"])


def test_a_search_that_stops_at_its_limit_offers_only_what_it_rehearsed(monkeypatch):
    monkeypatch.setattr(search, "MOST_REHEARSALS", 2)
    found, held = searched(needing(db="h"), "abcdefgh")
    assert (held, found["rehearsals"], found["complete"]) == ("efgh", 2, False)
