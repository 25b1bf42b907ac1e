# For `preview --dry-run server`, together with read-only.yaml.
#
# THESE ARE WRITE VERBS. Kubernetes authorizes a dry-run exactly as it does the real write, so on
# its own this role can change workloads and run any pod. Apply dry-run-policy.yaml first, and bind
# the role only to the group that the policy confines:
#
#   kubectl -n NAMESPACE create rolebinding rollsafe-dry-run \
#     --clusterrole rollsafe-dry-run --group rollsafe-dry-run
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollsafe-dry-run
rules:
  # The answer to a dry-run holds the object, so this also reads Secrets.
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: [create, update, patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [create, update, patch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [create, update, patch]
  - apiGroups: [operator.example.com]  # Replace with your operator's API groups.
    resources: ["*"]
    verbs: [create, update, patch]
