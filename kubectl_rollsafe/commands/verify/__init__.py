"""Verification: what really happened to pods and config since a snapshot.

course       the whole of it, from a snapshot to a report
workloads    generations, revisions, pod uids and restart counts
configs      whether ConfigMaps and Secrets are byte-identical
churn        pods and templates that keep changing while we watch
predictions  the outcome, held against an earlier report
"""
