apiVersion: rollsafe/v1
kind: Profile
name: prometheus-operator
description: prometheus-operator/prometheus-operator, 6adcebc5
match:
  - labels: {app.kubernetes.io/managed-by: prometheus-operator}
  - kind: Prometheus.monitoring.coreos.com
  - owner: Prometheus.monitoring.coreos.com
  - kind: PrometheusAgent.monitoring.coreos.com
  - owner: PrometheusAgent.monitoring.coreos.com
  - kind: Alertmanager.monitoring.coreos.com
  - owner: Alertmanager.monitoring.coreos.com
  - kind: ThanosRuler.monitoring.coreos.com
  - owner: ThanosRuler.monitoring.coreos.com
pause:
  Prometheus.monitoring.coreos.com: >-
    kubectl -n {namespace} patch prometheuses.monitoring.coreos.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  PrometheusAgent.monitoring.coreos.com: >-
    kubectl -n {namespace} patch prometheusagents.monitoring.coreos.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  Alertmanager.monitoring.coreos.com: >-
    kubectl -n {namespace} patch alertmanagers.monitoring.coreos.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  ThanosRuler.monitoring.coreos.com: >-
    kubectl -n {namespace} patch thanosrulers.monitoring.coreos.com {name}
    --type=merge -p '{"spec":{"paused":true}}'

# It writes a StatefulSet only when this hash of its own inputs and settings moves, and deletes
# the StatefulSet if that write is refused.
rollout: unmodelled
hashes:
  - path: metadata.annotations.prometheus-operator-input-hash
