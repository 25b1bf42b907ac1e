"""Rehearsal: run the new operator on a copy of the cluster, and judge what it did there.

course       the whole of it, from a snapshot to a report
copying      what goes into the sandbox
environment  the variables that the operator gets
subjects     the workloads whose fate is asked
scene        the finished rehearsal, as its judges see it
verdicts     an item for each subject and each changed object
writes       what the operator's requests did to an object
removals     the same for deletions, and the pods that go with them
reach        whether an unchanged workload was proved to be reached
doubts       where the copy's gaps could explain an answer
saving       the operator's renders, for `--save-desired`
"""
