apiVersion: rollsafe/v1
kind: Profile
name: koperator
description: adobe/koperator, 8fb30f4d
match:
  - owner: KafkaCluster.kafka.banzaicloud.io
  - labels: {kafka_cr: "*"}
cannotSee:
  - a restart that it decides on only after Kafka or Cruise Control has answered

restartsBy:
  ownerState: {path: status.state, values: [ClusterRollingUpgrading]}
compare: three-way
annotation: banzaicloud.com/last-applied
write: replace
kinds:
  Pod:
    pairBy: [kafka_cr, brokerId]
    write: recreate
    mergeTolerations: true
    recreateWhen:
      terminated: true
      ownerSelector: spec.taintedBrokersSelector
      ownerState: status.brokersState["{brokerId}"].configurationState
      settledState: ConfigInSync
    config:
      effect: restart
      files: [broker-config]
      dynamicSettings: [ssl.client.auth, listeners, advertised.listeners]
  PersistentVolumeClaim:
    pairBy: [kafka_cr, brokerId]
    sets: [spec.resources.requests]
    merges: [metadata.labels]
  Service:
    keep: [spec.clusterIP, spec.healthCheckNodePort]
