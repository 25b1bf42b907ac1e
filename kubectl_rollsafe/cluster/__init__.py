"""Reading a cluster: the kubeconfig, the API client, and live objects from a server or files.

It knows nothing of operators or verdicts.
"""
