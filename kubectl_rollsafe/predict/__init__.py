"""Given desired objects: the patch that results, and what happens to the pods.

pairing      which live object a desired one is
reconcile    the verdict on an existing object, by way of attempt, store, effects and recreation
shortcut     when a dry-run could only confirm that nothing changes
newcomers    the verdict on a new one
releases     Helm's merge base, and what an upgrade deletes
hooks        Helm's hooks
config       what changed ConfigMaps and Secrets mean for their pods
coverage     what an operator's own chart leaves out
"""
