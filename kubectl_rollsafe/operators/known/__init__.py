"""The code that one operator or tool needs, with one module or package for each vendor.

Each registers a `Vendor` here, and shared code asks by a name from a profile or a flag. What a
profile can say, and a mechanism that several operators share, does not belong here.
"""

from kubectl_rollsafe.kube import rollouts
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.known import (
    kubeblocks,
    kustomize,
    openstack,
    reloader,
    vector,
    wave,
    ydb,
)
from kubectl_rollsafe.operators.known.banzaicloud import DEFAULT_RECORD_ANNOTATION

__all__ = [
    "CHECKS",
    "CUSTOM_KINDS",
    "DEFAULT_RECORD_ANNOTATION",
    "RECIPES",
    "ROLLOUT_RULES",
    "config_watcher",
    "rollout_rule",
]

# An object's hashes are reported in this order.
_VENDORS = (
    kubeblocks.VENDOR,
    ydb.VENDOR,
    vector.VENDOR,
    openstack.VENDOR,
    reloader.VENDOR,
    wave.VENDOR,
    kustomize.VENDOR,
)

RECIPES = {name: recipe for vendor in _VENDORS for name, recipe in vendor.recipes.items()}
CHECKS = tuple(check for vendor in _VENDORS for check in vendor.checks)
CUSTOM_KINDS = tuple(kind for vendor in _VENDORS for kind in vendor.custom_kinds)
ROLLOUT_RULES = {name: rule for vendor in _VENDORS for name, rule in vendor.rollout_rules.items()}


def rollout_rule(name: str) -> rollouts.Rule | None:
    """The rule of a profile's `rollout`. None for `kubernetes` and `unmodelled`."""
    return ROLLOUT_RULES.get(name)


def config_watcher(
    workload: Object, config: Object, *, referenced: bool, affected: bool
) -> str | None:
    """Who restarts the workload for a change to `config`, going by its annotations.

    `referenced` is whether the pods refer to it, and `affected` whether to a key that changes.
    """
    for vendor in _VENDORS:
        for name, watches in vendor.config_watchers.items():
            if watches(workload, config, referenced=referenced, affected=affected):
                return name
    return None
