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

# It stores no hash. Most edits of the server ConfigMap make it stamp the pod template with
# rabbitmq.com/lastRestartAt, and a larger volume makes it recreate the StatefulSet.
rollout: unmodelled
