apiVersion: rollsafe/v1
kind: Profile
name: strimzi
description: strimzi/strimzi-kafka-operator, 8541da1e
match:
  - labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator}
  - kind: Kafka.kafka.strimzi.io
  - owner: Kafka.kafka.strimzi.io
  - kind: KafkaConnect.kafka.strimzi.io
  - owner: KafkaConnect.kafka.strimzi.io
  - kind: KafkaMirrorMaker2.kafka.strimzi.io
  - owner: KafkaMirrorMaker2.kafka.strimzi.io
  - kind: KafkaBridge.kafka.strimzi.io
  - owner: KafkaBridge.kafka.strimzi.io
  - kind: KafkaNodePool.kafka.strimzi.io
  - owner: KafkaNodePool.kafka.strimzi.io
  - kind: StrimziPodSet.core.strimzi.io
  - owner: StrimziPodSet.core.strimzi.io
holds:
  Kafka.kafka.strimzi.io: &hold
    metadata: {annotations: {strimzi.io/pause-reconciliation: "true"}}
  KafkaConnect.kafka.strimzi.io: *hold
  KafkaMirrorMaker2.kafka.strimzi.io: *hold
  KafkaBridge.kafka.strimzi.io: *hold
pause:
  # A node pool has no loop of its own: the Kafka that its label names reconciles it.
  KafkaNodePool.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkas.kafka.strimzi.io
    "$(kubectl -n {namespace} get kafkanodepools.kafka.strimzi.io {name}
    -o 'jsonpath={.metadata.labels.strimzi\.io/cluster}')"
    strimzi.io/pause-reconciliation=true --overwrite

cannotSee:
  - Kafka settings that were changed at run time
  - a certificate that falls due for renewal after the rehearsal

atATime: 1
restartsBy:
  record:
    path: metadata.annotations["strimzi.io/revision"]
    # From 1.1.0, resources are hashed apart.
    also: ['metadata.annotations["strimzi.io/resource-revision"]']
# The revision does not cover server.config: it asks the running node, and restarts it for any
# read-only setting that differs. This is the worst case, in which every setting is read-only.
config:
  effect: restart
  files:
    - server.config
    - kafka-connect.properties
    - application.properties
    - cruisecontrol.properties
    - capacity.json
hashes:
  - path: metadata.annotations["strimzi.io/resource-revision"]
  - path: metadata.annotations["strimzi.io/configuration-hash"]
  - path: metadata.annotations["strimzi.io/server-cert-hash"]
  - path: metadata.annotations["strimzi.io/auth-hash"]
kinds:
  Deployment:
    write: replace
  StrimziPodSet.core.strimzi.io:
    write: replace
    holdsPods: spec.pods
  Kafka.kafka.strimzi.io:
    everyRelease:
      because: the default Kafka image has the operator's version in its tag
      avoid: Pin spec.kafka.image, and move it when you choose to.
      unless: {spec.kafka.image: "*"}
