"""Rehearsal: run the new operator on a copy of the cluster, and gather what it did there.

run          the whole of it, from a snapshot to a report
steps        what is done in one sandbox: the upgrade, and then the probe
release      what is installed, and which operators run
uncopied     what the operator reads and the copy lacks
recording    everything that one sandbox showed
subjects     the workloads that are asked about
events       the audit log, as each object's events
refusals     which refused requests count
probe        which objects to delete for a render, and the renders
decisions    records and states that show which pods the operator means to replace
suggestion   the profile that would settle an unanswered call
gaps         why a harmless answer would not be safe
readiness    whether an owner's status got worse
pace         how many pods are down at once, where the operator deletes them
items        an item for each subject and each changed object
writes       how the operator wrote an object
coverage     what the report says about the rehearsal itself
saving       the operator's renders, for `--save-desired`
"""
