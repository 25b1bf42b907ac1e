apiVersion: rollsafe/v1
kind: Profile
name: rabbitmq
description: rabbitmq/cluster-operator, 06cda8e8
match:
  - kind: RabbitmqCluster.rabbitmq.com
  - owner: RabbitmqCluster.rabbitmq.com
  - labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
# A label, not an annotation.
holds:
  RabbitmqCluster.rabbitmq.com:
    metadata: {labels: {rabbitmq.com/pauseReconciliation: "true"}}

cannotSee:
  - a node that stops because the new release enables a plugin or a feature flag

# It stores no hash, and lays its render over the object that it has read.
restartsBy: template
kinds:
  StatefulSet:
    write: replace
    sets:
      - metadata.labels
      - spec.replicas
      - spec.updateStrategy
      - spec.template.metadata.labels
      - spec.template.spec
    merges: [metadata.annotations, spec.template.metadata.annotations]
restartStamps: [rabbitmq.com/lastRestartAt]
# At every reconcile it asks the management API, plain or over TLS, and goes on without an answer.
# It runs commands in a pod, for feature flags, plugins and queues, only after all its writes.
harmlessCalls: [15672, 15671, exec]
# An edit to these makes it renew that stamp.
config:
  effect: restart
  files:
    - operatorDefaults.conf
    - userDefinedConfiguration.conf
    - advanced.config
    - rabbitmq-env.conf
    - erl_inetrc
  dynamicSettings: [cluster_formation.target_cluster_size_hint]
