"""A throwaway etcd and kube-apiserver, and what it takes to run an operator against them.

Nothing here knows the user's cluster: it is handed objects, and hands back what was written.
"""
