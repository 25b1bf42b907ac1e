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
pause:
  Kafka.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkas.kafka.strimzi.io {name}
    strimzi.io/pause-reconciliation=true --overwrite
  KafkaConnect.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkaconnects.kafka.strimzi.io {name}
    strimzi.io/pause-reconciliation=true --overwrite
  KafkaMirrorMaker2.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkamirrormaker2s.kafka.strimzi.io {name}
    strimzi.io/pause-reconciliation=true --overwrite
  KafkaBridge.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkabridges.kafka.strimzi.io {name}
    strimzi.io/pause-reconciliation=true --overwrite
  # A node pool has no loop of its own: the Kafka that its label names reconciles it.
  KafkaNodePool.kafka.strimzi.io: >-
    kubectl -n {namespace} annotate kafkas.kafka.strimzi.io
    "$(kubectl -n {namespace} get kafkanodepools.kafka.strimzi.io {name}
    -o 'jsonpath={.metadata.labels.strimzi\.io/cluster}')"
    strimzi.io/pause-reconciliation=true --overwrite

# It rolls pods itself, going by certificates and the brokers' running config as well.
rollout: unmodelled
# At worst: it changes some broker settings without a restart.
config:
  effect: restart
  files: [server.config, kafka-connect.properties, application.properties]
hashes:
  - path: metadata.annotations["strimzi.io/revision"]
  - path: metadata.annotations["strimzi.io/resource-revision"]
  - path: metadata.annotations["strimzi.io/configuration-hash"]
  - path: metadata.annotations["strimzi.io/server-cert-hash"]
  - path: metadata.annotations["strimzi.io/auth-hash"]
