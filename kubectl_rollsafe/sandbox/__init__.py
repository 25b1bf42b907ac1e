"""A throwaway cluster, and what it takes to run an operator against it.

It is handed objects and a program, and hands back what was asked, written and dialled. It knows
neither the user's cluster nor any verdict: what a request means is for its caller to say.

    worker, sandbox            the steps, and the process that takes them
    release, installing        the further steps for a release: install it, run it, save again
    images, pods               its images, and its operators as their pods would run
    results, sharing           what the steps give back, and how that stays small
    binaries, controlplane     etcd, kube-apiserver and kube-controller-manager
    copying, nodes, etcd       what goes in, and how
    standins, kubelet          the parts of Kubernetes that cannot run here
    slowpods                   pods that take their time, to see whether the operator waits
    relay, auditlog, recorder  from the operator's requests to a record of them
    isolation, calls           its network, and what it tried to reach there
    waiting, activity          when a step is over
"""
