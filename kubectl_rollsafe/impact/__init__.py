"""What events mean for pods: timelines, the one judge, findings and approvals.

Everything here is pure. Reading a cluster and predicting a write do not belong here: a command
does those, and hands over a timeline. No other package decides an outcome.

    timeline    the events that befall one object, and the proof that there are no others
    judge       a timeline's verdict, by the rules in edits, deletions, losses, loops and proof
    config      what a changed ConfigMap or Secret means for the pods that use it
    watching    the restarts that a watcher or an operator makes for such a change
    findings    every finding's code and severity; `hazards` words those about records
    results     items and reports, and the exit code
    approvals   what `--accept` lets pass
"""
