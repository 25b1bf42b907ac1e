"""What deployment tools do beside writing the manifests: what they skip, refuse and delete.

releases   the Helm release of each object, and its record
helmrules  what Helm refuses, leaves out and deletes
apps       the GitOps app of each object, and what it prunes
hooks      hooks, of Helm or of an app
"""
