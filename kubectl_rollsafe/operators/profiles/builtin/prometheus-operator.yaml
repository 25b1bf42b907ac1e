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
holds:
  Prometheus.monitoring.coreos.com: {spec: {paused: true}}
  PrometheusAgent.monitoring.coreos.com: {spec: {paused: true}}
  Alertmanager.monitoring.coreos.com: {spec: {paused: true}}
  ThanosRuler.monitoring.coreos.com: {spec: {paused: true}}
pins:
  --prometheus-config-reloader: .*/prometheus-config-reloader[:@].*

# It writes a StatefulSet only when the hash below, of its own inputs and settings, moves. We
# cannot compute that, so a preview takes the write for certain.
restartsBy: template
kinds:
  StatefulSet:
    write: replace
    merges: [metadata.labels, metadata.annotations]
    keepIfUnset: ['spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]']
    recreateOnRefusal: true
  # It copies these to the StatefulSet's own metadata. Pods get only spec.podMetadata.
  Prometheus.monitoring.coreos.com: &marks
    inert: [metadata.labels, metadata.annotations]
  PrometheusAgent.monitoring.coreos.com: *marks
  Alertmanager.monitoring.coreos.com: *marks
  ThanosRuler.monitoring.coreos.com: *marks
hashes:
  - path: metadata.annotations.prometheus-operator-input-hash
# A sidecar has the programs take up changed config.
config: {effect: reload}
