"""What the change does to workloads, beyond what their own timelines show.

availability  how many pods stay ready during a roll
stalls        a roll that waits for something which may not come
nodes         pods that a taint, or a DaemonSet's placement, takes off their nodes
autoscalers   pods that go for a lower maximum
dependencies  what goes from under pods that need it, and the pods that a deletion takes along
ownership     what a write to an object's owners or labels does to it
garbage       what goes with a deleted owner
references    the workloads that run another object's template
resumptions   the rollouts that a write sets going again
operators     the workloads that an operator among the manifests will write
"""
