"""From desired objects to timelines: what each writer would send, and what the server would keep.

Outcomes are the judge's, in `impact`, and do not belong here.

    run            a preview from start to end
    pairing        which live object a desired one is
    reconcile      an existing object, by way of attempt, store, dryrun and recreation
    noop           when a dry-run could only confirm that nothing changes
    new            an object that does not exist yet
    served         whether a kind is served in a version
    apps           the GitOps app of each object, and what it prunes
    releases       the Helm release of each object, and its record
    helmrules      what Helm refuses, leaves out and deletes
    hooks          hooks, of Helm or of an app
    ownership      what a write to an object's owners or labels does to it
    garbage        what goes with a deleted owner
    references     the workloads that run another object's template
    stalled        the rollouts that a write sets going
    consumers      the workloads that use changed config
    outages        downtime, and the outages that need no restart
    operatorchart  what an operator's own chart leaves out
    storedhashes   a live object's hashes
    timelines      the start of a timeline
"""
