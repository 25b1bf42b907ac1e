"""Rehearsal: run the new operator on a copy of the cluster, and gather what it did there.

run          the whole of it, from a snapshot to a report
steps        what is done in one sandbox: the upgrade, and then the ladder of probes
controlrun   the same steps for the installed release; `control` compares the two
release      what is installed, and which operators run
uncopied     what the operator reads and the copy lacks
conversions  what it reads at another version than the copy has
unseensecrets  the Secrets that it met without their values
recording    everything that one sandbox showed
ownaddress   the operator's own address in config, which is no change
subjects     the workloads that are asked about
events       the audit log, as each object's events
refusals     which refused requests count
probe        which objects to delete for a render, and the renders
calls        the calls that nothing answered, by resource
decisions    records and states that show which pods the operator means to replace
injection    what the release's webhooks do to next pods
gaps         what the copy and the sandbox could not show
waits        why the operator may only be waiting
readiness    whether an owner's status got worse
pruning      what the operator writes and an old CRD drops
pace         how many pods are down at once, where the operator deletes them
items        an item for each subject and each changed object
writes       how the operator wrote an object
logs         the operator's errors, and its whole log
conclusion   from the items to the report
coverage     what the report says about the rehearsal itself
avoid        the settings under which fewer pods restart
waves        the holds, their proof, and a plan
saving       the operator's renders, for `--save-desired`
"""
