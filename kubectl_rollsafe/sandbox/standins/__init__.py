"""Stand-ins for the parts of Kubernetes that cannot run here. No workload's container runs.

runner      all of them, for one sandbox: pods, Jobs and claims
kubelet     binds, starts and ends pods
slowpods    pods that take their time, to see whether the operator waits
statuses    how a stand-in watches objects, and writes their status
"""
