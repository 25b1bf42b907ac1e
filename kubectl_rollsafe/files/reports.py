"""A saved report of `preview` or `rehearse`, read back for `verify --expect`."""

from dataclasses import dataclass

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import stored
from kubectl_rollsafe.kube.objects import Key

KINDS = ("Preview", "Rehearsal")
OUTCOMES = (
    "none",
    "create",
    "in-place",
    "unknown",
    "delete",
    "deferred",
    "rejected",
    "restart",
    "loop",
)


@dataclass(frozen=True)
class SavedItem:
    """What a saved report predicted for one object."""

    key: Key
    outcome: str
    # None where the report counts no pods.
    replaced: int | None
    disruptive: bool
    is_operator: bool
    context: str | None = None
    findings: tuple[str, ...] = ()


@dataclass(frozen=True)
class SavedReport:
    """The parts of a saved report that `verify` needs."""

    kind: str
    items: tuple[SavedItem, ...]
    # The workloads that a rehearsal did not ask about, each as `namespace/kind/name`.
    left_out: tuple[str, ...]


def read(name: str) -> SavedReport:
    """The report in a file. Raises `InputError`, with the place, for a bad one."""
    what = "the `-o json` report of a preview or a rehearsal"
    report = stored.read(name, what, KINDS, "save the report again")
    return SavedReport(
        kind=report["kind"].text(),
        items=report["items"].each(_item),
        left_out=report["coverage"].otherwise({})["leftOut"].otherwise([]).texts(),
    )


def _item(item: Field) -> SavedItem:
    group = item["apiVersion"].text().rpartition("/")[0]
    namespace = item["namespace"].otherwise("").text()
    return SavedItem(
        key=Key(group, item["kind"].text(), namespace, item["name"].text()),
        outcome=item["outcome"].choice(OUTCOMES),
        replaced=item["pods"].optional(lambda pods: pods["replaced"].number()),
        disruptive=item["disruptive"].otherwise(False).flag(),
        is_operator=item["operator"].otherwise(False).flag(),
        context=item["context"].optional(Field.text),
        findings=item["findings"].otherwise([]).each(lambda finding: finding["code"].text()),
    )
