"""A report as JSON data. Its keys are a contract."""

from collections import Counter
from dataclasses import asdict, replace

from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD

VERSION = "rollsafe/v1"


def of(report: Report) -> Object:
    items = report.worst_first
    return {
        "apiVersion": VERSION,
        "kind": report.kind,
        "source": report.source,
        "summary": dict(Counter(str(item.outcome) for item in items if item.outcome)),
        "exitCode": int(report.exit_code),
        **({"releases": [each._asdict() for each in report.releases]} if report.releases else {}),
        **report.details,
        "notes": list(report.notes),
        "unseen": [{"what": g.what, "reason": g.reason, "next": g.next} for g in report.unseen],
        "items": [_item(item) for item in items],
    }


def _item(item: Item) -> Object:
    patch = item.patch
    # The body of an apply is the whole manifest, which for a CRD may be megabytes.
    is_bulk = item.outcome == Outcome.NONE or item.key.group_kind == CRD
    if patch and patch.type == "apply" and is_bulk:
        patch = replace(patch, body=None)
    return {
        **({"context": item.context} if item.context else {}),
        "apiVersion": item.api_version,
        "kind": item.key.kind,
        "namespace": item.key.namespace or None,
        "name": item.key.name,
        "owner": item.owner,
        "profile": item.profile,
        "compare": item.compare,
        "write": item.write,
        "evidence": item.evidence,
        "outcome": item.outcome,
        "disruptive": item.disruptive,
        "accepted": item.accepted,
        "pods": item.pods and asdict(item.pods),
        "availability": item.availability and asdict(item.availability),
        "causes": [cause(one) for one in item.causes],
        "patch": patch and {"type": patch.type, "sent": patch.sent, "body": patch.body},
        "findings": [asdict(finding) for finding in item.findings],
        "notes": list(item.notes),
        "alternatives": [
            {"assumption": a.assumption, "outcome": a.outcome} for a in item.alternatives
        ],
        **item.details,
    }


def cause(one: Cause) -> Object:
    return {
        "path": paths.render(one.path),
        "reason": one.reason,
        "avoidable": one.avoidable,
        "before": one.before,
        "after": one.after,
        **({"manager": one.manager} if one.manager else {}),
        **({"note": one.note} if one.note else {}),
    }
