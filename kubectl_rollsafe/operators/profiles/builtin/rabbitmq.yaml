apiVersion: rollsafe/v1
kind: Profile
name: rabbitmq
description: rabbitmq/cluster-operator, 06cda8e8
match:
  - kind: RabbitmqCluster.rabbitmq.com
  - owner: RabbitmqCluster.rabbitmq.com
  - labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
# A label, not an annotation.
pause:
  RabbitmqCluster.rabbitmq.com: >-
    kubectl -n {namespace} label rabbitmqclusters.rabbitmq.com {name}
    rabbitmq.com/pauseReconciliation=true --overwrite

# It stores no hash. It keeps the template's annotations, and recreates the StatefulSet to resize.
rollout: unmodelled
restartStamps: [rabbitmq.com/lastRestartAt]
# At every reconcile it asks the management API, plain or over TLS, and goes on without an answer.
harmlessCalls: [15672, 15671]
# An edit to these makes it renew that stamp.
config:
  effect: restart
  files:
    - operatorDefaults.conf
    - userDefinedConfiguration.conf
    - advanced.config
    - rabbitmq-env.conf
    - erl_inetrc
