"""What admission makes of the change: pods that it refuses, and writes that it may alter.

refusals   replacement pods that would be refused, and whose write that is due to
limits     what a namespace's Pod Security level, LimitRanges and quotas make of one
quotaroom  whether all the rolls fit into the quotas
checks     the webhooks and admission policies, and those that the change brings
untried    writes and pods that such a check covers, and that no dry-run has tried
deadlocks  a webhook that must admit its own pods while it has none
"""
