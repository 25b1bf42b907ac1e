"""What KubeBlocks does to the pods of an InstanceSet that changes.

The rule is that of commit 6c6da58. Where later releases are gentler, it keeps the worse answer
and says so.
"""

from kubectl_rollsafe.operators.known.kubeblocks.instanceset.rollout import roll

__all__ = ["roll"]
