"""A real control plane. It knows nothing of operators.

binaries          where its programs come from
releaseimages     those that conda-forge lacks
controlplane      starts and stops them
etcd              its contents, written past the API server
seeding           the file with which etcd starts
traits            its addresses, domain and version, as the user's cluster has them
garbage           what its garbage collector may take, and whether that is at work
"""
