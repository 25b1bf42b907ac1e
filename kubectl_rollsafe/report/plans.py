"""A plan as a bash script. Text from the cluster is only ever a quoted word in it."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from kubectl_rollsafe.commands.rehearse.waves.plan import Plan
from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.report.page import printable

_PLACE = "# The rehearsal's findings go here.\n"


def script(plan: Plan, report: Report) -> str:
    """plan.sh, with this plan's data."""
    resources = (
        (number, hold.key.namespace, _typed(hold.key), _json(hold.patch), _json(hold.release))
        for number, wave in enumerate(plan.waves, 1)
        for whole in wave
        for hold in whole.parts
    )
    operators = ((k.namespace, _typed(k), " ".join(each)) for k, each in plan.operators.items())
    rehearsed: dict[str, list[str]] = {}
    for key in plan.rehearsed:
        rehearsed.setdefault(_kind(key), []).append(f"{key.namespace}/{key.name}")
    predictions = (row for item in report.items for row in _prediction(item, plan))
    parts = (
        f"CONTEXT={_word(plan.context or '')}\nCLUSTER_UID={_word(plan.cluster)}\n"
        f"WAVES={len(plan.waves)}\n",
        _table("resource", "WAVE NAMESPACE RESOURCE HOLD RELEASE", resources),
        _table("operator", "NAMESPACE WORKLOAD IMAGES", operators),
        _table("kind", "KIND REHEARSED", ((k, " ".join(v)) for k, v in rehearsed.items())),
        _table("warning", "TEXT", ((warning,) for warning in plan.warnings)),
        _table("prediction", "WAVE OBJECT OUTCOME", sorted(predictions, key=lambda row: row[0])),
    )
    data = "\n".join(parts)
    data = f"ID={hashlib.sha256(data.encode()).hexdigest()[:12]}\n{data}"
    return Path(__file__).with_name("plan.sh").read_text().replace(_PLACE, data)


def _prediction(item: Item, plan: Plan) -> Iterator[tuple[str, str, str]]:
    """The members of its JSON item: those that name it, and those that say what befalls it."""
    key, wave = item.key, str(plan.wave_of[item.key])
    if key.group_kind in podspecs.CONFIG and item.outcome != Outcome.DELETE:
        if item.outcome == Outcome.NONE:
            return
        wave = "any"  # several resources may share it
    elif not (item.pods or item.outcome == Outcome.DELETE):
        return
    named = {"apiVersion": item.api_version, "kind": key.kind}
    named |= {"namespace": key.namespace, "name": key.name}
    errors = sorted({str(each.code) for each in item.findings if each.severity == Severity.ERROR})
    fate = {
        "outcome": item.outcome,
        "pods": item.pods and {"replaced": item.pods.replaced},
        "disruptive": item.disruptive,
        "operator": item.is_operator,
        "findings": [{"code": code} for code in errors],
    }
    yield wave, _json(named)[1:-1], _json({k: v for k, v in fate.items() if v})[1:-1]


def _table(name: str, columns: str, rows: Iterable[tuple[object, ...]]) -> str:
    lines = "".join(f'  "$@" {" ".join(map(_word, row))}\n' for row in rows) or "  :\n"
    return f"# {columns}\neach_{name}() {{\n{lines}}}\n"


def _kind(key: Key) -> str:
    return f"{key.kind.lower()}.{key.group}"


def _typed(key: Key) -> str:
    return f"{_kind(key)}/{key.name}"


def _json(value: Object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _word(value: object) -> str:
    return shlex.quote(printable(str(value)))
