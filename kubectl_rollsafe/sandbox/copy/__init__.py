"""What goes into the sandbox's cluster, and what a rehearsal then does to it.

copying, nodes   which objects, and what they imply
apis             the kinds that the cluster serves without a CRD
loading          the control plane that holds them
installing       a release, applied through the API server
certificates     for that release's webhooks
edits            deleting objects, and saving them again
"""
