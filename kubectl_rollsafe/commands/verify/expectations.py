"""Reads the prediction that `--expect` names."""

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import reports
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact.case import Prediction
from kubectl_rollsafe.impact.rules.workloads import operators
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects


def read(path: str, before: Snapshot, *, is_plan: bool) -> Prediction:
    """The prediction in a saved report, for the cluster that the snapshot is of."""
    saved, source = reports.read(path), before.header.source
    items = [i for i in saved.items if i.context is None or source == f"context {i.context}"]
    if saved.items and not items:
        raise InputError(f"{path} is about other contexts than the snapshot, which is of {source}")
    keys = map(objects.key, before.objects)
    left_out = (key for key in keys if f"{key.namespace}/{key}" in saved.left_out)
    return Prediction(
        {item.key: Outcome(item.outcome) for item in items},
        {item.key: item.replaced for item in items if item.replaced is not None},
        frozenset(item.key for item in items if item.disruptive),
        frozenset(item.key for item in items if item.is_operator),
        frozenset((*left_out, *map(objects.key, operators.among(before.objects)))),
        {item.key: item.findings for item in items},
        is_plan,
    )
