"""The live objects, from a cluster or from files, behind one cached and thread-safe view."""

from kubectl_rollsafe.cluster.live.view import Live

__all__ = ["Live"]
