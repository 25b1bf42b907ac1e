"""The Operator Lifecycle Manager: from a bundle to the objects that it would make."""

from kubectl_rollsafe.operators.known.olm.bundles import is_bundle, unpack
from kubectl_rollsafe.operators.known.olm.installations import INPUTS

__all__ = ["INPUTS", "is_bundle", "unpack"]
