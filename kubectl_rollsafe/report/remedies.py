"""What a rehearsal says of `--avoid` and `--save-plan`."""

from collections.abc import Iterator

from kubectl_rollsafe.impact.details import Avoidance, HeldSetting, PlanDetails, ReportDetails
from kubectl_rollsafe.impact.wording import counted, listed
from kubectl_rollsafe.report.page import Line, Section, Style

_LONGEST_VALUE = 200


def sections(details: ReportDetails) -> Iterator[Section]:
    if "avoid" in details:
        yield Section("To avoid restarts", list(_avoidance(details["avoid"])))
    if "plan" in details:
        yield Section("The plan", list(_plan(details["plan"])))


def _avoidance(found: Avoidance) -> Iterator[Line]:
    restarts, tried = found["restarts"], counted(found["rehearsals"], "more rehearsal")
    if not restarts:
        yield Line("No pod was seen to restart, so there is nothing to avoid. No file is written.")
    elif not found["candidates"]:
        yield Line(
            "No setting helps: none of the operator's differs from the installed release's, and "
            "no profile has a pin for what changes. No file is written."
        )
    elif not found["settings"]:
        candidates = counted(found["candidates"], "candidate")
        yield Line(f"No setting helps, of {candidates} in {tried}. No file is written.")
    else:
        saved = restarts - found["restartsLeft"]
        yield Line(f"This saves {saved} of {counted(restarts, 'pod')}, as {tried} showed:")
    for setting in found["settings"]:
        yield from _setting(setting)
    if found["deferred"]:
        yield Line(
            f"These still restart later, for another change: {listed(found['deferred'])}. "
            "Rehearse the saved release to see why."
        )
    if found["unproven"]:
        yield Line(
            f"With other settings {listed(found['unproven'])} may not restart, but the evidence "
            "for that was missing, so they are not offered."
        )
    if not found["complete"]:
        yield Line("The search stopped at its limit, so fewer settings may do, or others help.")


def _setting(setting: HeldSetting) -> Iterator[Line]:
    name, value = setting["name"], setting["value"]
    if value is None:
        said = f"Leave out {name}"
    elif "\n" in value or len(value) > _LONGEST_VALUE:
        said = f"{name} as it is installed"
    else:
        said = f"{name}={value}" if value or setting["type"] != "argument" else name
    yield Line(said, Style.LITERAL, 1)
    article = "an" if setting["type"] == "argument" else "a"
    chart = f" In the chart it is the value {setting['chartValue']}." * bool(setting["chartValue"])
    yield Line(f"That is {article} {setting['type']} of {setting['object']}.{chart}", depth=2)
    pods = counted(sum(setting["saves"].values()), "pod")
    yield Line(f"It saves {pods} of {listed(setting['saves'])}.", depth=2)
    if put_off := setting["putsOff"]:
        yield Line(f"It puts off {listed(put_off)}.", depth=2)
    else:
        yield Line("It puts off whatever else the new value was for.", depth=2)


def _plan(plan: PlanDetails | None) -> Iterator[Line]:
    if plan is None:
        yield Line("No plan is written, since its holds were not proved.")
        return
    if plan["waves"]:
        yield Line("No pod moved while its resource was held, even once another was released.")
    elif not plan["warnings"]:
        yield Line("No pod restarts, so nothing is held, and the upgrade is one wave.")
    for number, wave in enumerate(plan["waves"], 1):
        yield Line(f"Wave {number}: {listed(wave)}", Style.LITERAL, 1)
    yield from (Line(warning, Style.WARNING) for warning in plan["warnings"])
