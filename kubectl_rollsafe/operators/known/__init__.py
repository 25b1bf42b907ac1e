"""The code that one operator or tool needs, with one module or package for each vendor.

Each registers a `Vendor` here, and shared code asks by a name from a profile or a flag. What a
profile can say, and a mechanism that several operators share, does not belong here.
"""

from kubectl_rollsafe.kube import rollouts
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.known import (
    argocd,
    certmanager,
    flux,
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
    "APPS",
    "CHECKS",
    "CONFIG_WATCHERS",
    "CUSTOM_KINDS",
    "DEFAULT_RECORD_ANNOTATION",
    "PLAIN_ANNOTATIONS",
    "RECIPES",
    "ROLLOUT_RULES",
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
    argocd.VENDOR,
    flux.VENDOR,
    certmanager.VENDOR,
)

RECIPES = {name: recipe for vendor in _VENDORS for name, recipe in vendor.recipes.items()}
CHECKS = tuple(check for vendor in _VENDORS for check in vendor.checks)
APPS = tuple(app for vendor in _VENDORS for app in vendor.apps)
CONFIG_WATCHERS = {name: watch for v in _VENDORS for name, watch in v.config_watchers.items()}
CUSTOM_KINDS = tuple(kind for vendor in _VENDORS for kind in vendor.custom_kinds)
ROLLOUT_RULES = {name: rule for vendor in _VENDORS for name, rule in vendor.rollout_rules.items()}
PLAIN_ANNOTATIONS = (*helm.ANNOTATION_PREFIXES, *(p for v in _VENDORS for p in v.plain_annotations))


def rollout_rule(name: str) -> rollouts.Rule | None:
    """The rule of a profile's `rollout`. None for `kubernetes` and `unmodelled`."""
    return ROLLOUT_RULES.get(name)
