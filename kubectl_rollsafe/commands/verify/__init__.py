"""Verification: what really happened to pods and config since a snapshot.

run          the whole of it, from a snapshot to a report
workloads    each workload's timeline, from the two snapshots
watch        the templates and pods that come and go between the two
configs      whether ConfigMaps and Secrets are byte-identical
others       what has gone of every other kind
expectations the prediction in an earlier report
awaiting     whether its restarts are over
"""
