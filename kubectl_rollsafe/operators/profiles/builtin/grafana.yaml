apiVersion: rollsafe/v1
kind: Profile
name: grafana
description: grafana/grafana-operator, 4c77de5f
match:
  - labels: {app.kubernetes.io/managed-by: grafana-operator}
  - kind: Grafana.grafana.integreatly.org
  - owner: Grafana.grafana.integreatly.org
holds:
  Grafana.grafana.integreatly.org: {spec: {suspend: true}}

# It hashes grafana.ini into a variable, and leaves the roll to Kubernetes. It asks Grafana only
# after its writes.
restartsBy: template
