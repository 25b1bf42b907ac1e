"""A real control plane. It knows nothing of operators.

binaries, conda   where its programs come from
controlplane      starts and stops them
etcd              its contents, written past the API server
garbage           what its garbage collector may take, and whether that is at work
"""
