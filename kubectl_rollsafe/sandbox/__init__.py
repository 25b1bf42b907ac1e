"""A throwaway cluster, and what it takes to run an operator against it.

It is handed objects and a release, and hands back what was asked, written and dialled. It knows
neither the user's cluster nor any verdict: what a request means is for its caller to say.

Each of these imports only those below it.

    worker      the process that holds one sandbox, and the handle on it
    sandbox     the steps: load a copy, install a release, run its operators
    pods/       the operators, as their pods would run
    copy/       what goes into the cluster, and how
    record/     from the audit log to a record of each step, and when a step is over
    network/    what an operator can reach, and what it tried to
    standins/   the parts of Kubernetes that cannot run here
    results     what the steps take and give back
    plane/      etcd, kube-apiserver and kube-controller-manager
    images/     an image's files, from a registry or an archive
    conda       programs from conda-forge
    engine      the container that holds the worker on macOS
    cache       where programs and images are kept
    processes   children that do not outlive their parent
    sharing     one copy in memory of what objects have in common
"""
