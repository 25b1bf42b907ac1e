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
holds:
  Cluster.postgresql.cnpg.io:
    metadata: {annotations: {cnpg.io/reconciliationLoop: disabled}}

cannotSee:
  - Postgres' own pending restart, after a new instance manager has rewritten its settings
  - what a CNPG-I plugin adds to a pod

atATime: 1
restartsBy:
  record:
    path: metadata.annotations["cnpg.io/podSpec"]
    holds: pod-spec
    withoutRecord: compares only its environment, scheduler, topology and images
    fields:
      - spec.affinity
      - spec.hostname
      - spec.nodeSelector
      - spec.schedulerName
      - spec.securityContext
      - spec.serviceAccountName
      - spec.terminationGracePeriodSeconds
      - spec.tolerations
      - spec.topologySpreadConstraints
      - spec.volumes
      - spec.containers[*].command
      - spec.containers[*].env
      - spec.containers[*].envFrom
      - spec.containers[*].image
      - spec.containers[*].livenessProbe
      - spec.containers[*].ports
      - spec.containers[*].readinessProbe
      - spec.containers[*].resources
      - spec.containers[*].securityContext
      - spec.containers[*].startupProbe
      - spec.containers[*].volumeMounts
      - spec.initContainers[*].command
      - spec.initContainers[*].env
      - spec.initContainers[*].envFrom
      - spec.initContainers[*].image
      - spec.initContainers[*].livenessProbe
      - spec.initContainers[*].ports
      - spec.initContainers[*].readinessProbe
      - spec.initContainers[*].resources
      - spec.initContainers[*].securityContext
      - spec.initContainers[*].startupProbe
      - spec.initContainers[*].volumeMounts
    unordered:
      - spec.volumes
      - spec.containers
      - spec.containers[*].volumeMounts
      - spec.initContainers
      - spec.initContainers[*].volumeMounts
    exceptions:
      - ignore: ["spec.initContainers[name=bootstrap-controller]"]
        butFor: ["spec.initContainers[name=bootstrap-controller].image"]
      # With in-place updates, it sends the new instance manager into the running pod.
      - ignore: ["spec.initContainers[name=bootstrap-controller].image"]
        whenOwner: {status.onlineUpdateEnabled: true}
      - ignore: [spec]
        butFor: ["spec.containers[name=postgres].image", "spec.volumes[name=projected]"]
        whenOwner:
          metadata.annotations["cnpg.io/reconcilePodSpec"]: disabled
# It makes the next missing pod only while every ready one answers.
unreadyInProbe: true
hashes:
  - path: metadata.annotations["cnpg.io/podEnvHash"]
  - path: metadata.annotations["cnpg.io/poolerSpecHash"]
kinds:
  Deployment:
    write: replace
  Cluster.postgresql.cnpg.io:
    everyRelease:
      because: an init container runs the operator's own image
      avoid: Set ENABLE_INSTANCE_MANAGER_INPLACE_UPDATES to true in the operator's ConfigMap.
      unless: {status.onlineUpdateEnabled: true}
