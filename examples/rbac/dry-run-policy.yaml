# Refuses every real write by a member of the group rollsafe-dry-run, whatever role allows it.
# So put no account in that group that has other work to do. Needs Kubernetes 1.30.
#
# Admission policies never see writes to admission policies and webhook configurations: give the
# group no right to those. For a service account, compare request.userInfo.username instead.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rollsafe-dry-run
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*/*"]
        operations: ["*"]
  matchConditions:
    - name: in-the-group
      expression: has(request.userInfo.groups) && "rollsafe-dry-run" in request.userInfo.groups
  validations:
    - expression: has(request.dryRun) && request.dryRun
      reason: Forbidden
      message: members of rollsafe-dry-run may only dry-run
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rollsafe-dry-run
spec:
  policyName: rollsafe-dry-run
  validationActions: [Deny]
