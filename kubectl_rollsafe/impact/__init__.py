"""What a change means for pods: the one judge, its rules, findings and approvals.

A command gathers the evidence and hands over a `Case`. No other package decides an outcome.

    case        all that a command hands to the judge
    timeline    the events that befall one object, and the proof that there are no others
    judge       from a case to a verdict on each object
    changeset   the cluster before and after all the writes, as the rules ask about it
    podsets     one workload's pods, before and after
    rules       one file for each kind of harm
    claims      what no rule and no row of `inert.yaml` has claimed is unknown
    findings    every finding's code and severity; `hazards` words those about records
    results     items and reports, and the exit code
    gate        what `--accept` and `--fail-on` let pass, and the approvals that are lacking
    versions    which release is upgraded, from which version to which
"""
