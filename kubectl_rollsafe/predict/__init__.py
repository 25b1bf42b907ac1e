"""From desired objects to timelines: what each writer would send, and what the server would keep.

Outcomes are the judge's, in `impact`, and do not belong here.

    run           a preview from start to end
    pairing       which live object a desired one is
    writes        one object's write, by a dry-run or by the model of the server
    tools         what Helm and GitOps tools add to that: hooks, refusals and deletions
    storedhashes  a live object's hashes
"""
