apiVersion: rollsafe/v1
kind: Profile
name: minio
description: minio/operator, 6eee6a7c
match:
  - labels: {v1.min.io/tenant: "*"}
  - kind: Tenant.minio.min.io
  - owner: Tenant.minio.min.io

# It leaves the roll to Kubernetes. Before it writes a new MinIO tag, it has the servers swap their
# own program, and that needs an answer.
restartsBy: template
