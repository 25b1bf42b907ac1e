# For `backfill --apply` and its undo, together with read-only.yaml.
#
# RBAC cannot limit a patch to annotations, so this role can change workloads. Bind it in one
# namespace for the length of the change, and keep only the kinds that lack their record:
#
#   kubectl -n NAMESPACE create rolebinding rollsafe-backfill \
#     --clusterrole rollsafe-backfill --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollsafe-backfill
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, services]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [patch]
  # Some operators keep a hash in their resource's status.
  - apiGroups: [operator.example.com]  # Replace with your operator's API groups.
    resources: ["*/status"]
    verbs: [patch]
