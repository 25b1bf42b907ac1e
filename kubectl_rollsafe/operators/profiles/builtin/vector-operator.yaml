apiVersion: rollsafe/v1
kind: Profile
name: vector-operator
description: kaasops/vector-operator, v0.4.1 to b636c36
match:
  - labels: {app.kubernetes.io/managed-by: vector-operator}
  - owner: Vector.observability.kaasops.io
  - owner: VectorAggregator.observability.kaasops.io
  - owner: ClusterVectorAggregator.observability.kaasops.io

# CreateOrUpdate: it edits the object it has read and sends all of it.
write: replace
sets:
  [metadata.labels, metadata.ownerReferences, spec, data, stringData, binaryData, rules, roleRef, subjects]
merges: [metadata.annotations]
# Vector watches its config file.
config: {effect: reload, files: [agent.json, config.json]}
kinds:
  Deployment:
    keepIfUnset: [spec.replicas]
  StatefulSet:
    sets:
      - metadata.labels
      - metadata.ownerReferences
      - spec.template
      - spec.replicas
      - spec.updateStrategy
      - spec.persistentVolumeClaimRetentionPolicy
      - spec.minReadySeconds
