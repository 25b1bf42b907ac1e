"""Helm's hooks, which an upgrade either leaves alone or deletes and creates again."""

from dataclasses import replace

from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Known, Timeline
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY
from kubectl_rollsafe.kube.objects import Object


def skipped(hook: Object) -> Item:
    item = Item.about(hook, remark="hook, not run by an upgrade")
    item = item.judged(Timeline(None, proof=Known.WRITES))
    return item.noting("Helm does not run this hook in an upgrade.")


def is_spent(hook: Object, live: Object | None) -> bool:
    """A task's earlier run has ended, or Helm would not have finished. Nothing is lost with it."""
    if objects.group_kind(hook) == podspecs.POD:
        return live is not None and not podspecs.is_active(live)
    is_job = objects.group_kind(hook) == ("batch", "Job")
    return is_job and not objects.dig(live, "status", "active")


def rerun(item: Item) -> Item:
    """That a hook is made anew is no news, so only what else changes remains a cause."""
    causes = (cause for cause in item.causes if cause.path != IDENTITY)
    return replace(item.explained(*causes), remark="hook, made anew by every upgrade")
