"""The Operator Lifecycle Manager: from a bundle to the objects that it would make."""

from kubectl_rollsafe.operators.known.olm.bundles import is_bundle, unpack

__all__ = ["is_bundle", "unpack"]
