apiVersion: rollsafe/v1
kind: Profile
name: cloudnative-pg
description: cloudnative-pg/cloudnative-pg, a95a534d
match:
  - labels: {app.kubernetes.io/managed-by: cloudnative-pg}
  - kind: Cluster.postgresql.cnpg.io
  - owner: Cluster.postgresql.cnpg.io
  - kind: Pooler.postgresql.cnpg.io
  - owner: Pooler.postgresql.cnpg.io
# This stops failover too. A Pooler cannot be paused: spec.pgbouncer.paused holds its clients.
pause:
  Cluster.postgresql.cnpg.io: >-
    kubectl -n {namespace} annotate clusters.postgresql.cnpg.io {name}
    cnpg.io/reconciliationLoop=disabled --overwrite

# It compares the annotation cnpg.io/podSpec with a fresh spec, and asks each instance's manager.
rollout: unmodelled
hashes:
  - path: metadata.annotations["cnpg.io/podEnvHash"]
  - path: metadata.annotations["cnpg.io/poolerSpecHash"]
