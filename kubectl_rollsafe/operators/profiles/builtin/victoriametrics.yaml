apiVersion: rollsafe/v1
kind: Profile
name: victoriametrics
description: VictoriaMetrics/operator, v0.74.1
match:
  - labels: {managed-by: vm-operator}
  - kind: VMCluster.operator.victoriametrics.com
  - owner: VMCluster.operator.victoriametrics.com
  - kind: VMSingle.operator.victoriametrics.com
  - owner: VMSingle.operator.victoriametrics.com
  - kind: VMAgent.operator.victoriametrics.com
  - owner: VMAgent.operator.victoriametrics.com
  - kind: VMAlert.operator.victoriametrics.com
  - owner: VMAlert.operator.victoriametrics.com
  - kind: VMAlertmanager.operator.victoriametrics.com
  - owner: VMAlertmanager.operator.victoriametrics.com
  - kind: VMAuth.operator.victoriametrics.com
  - owner: VMAuth.operator.victoriametrics.com
  - kind: VMAnomaly.operator.victoriametrics.com
  - owner: VMAnomaly.operator.victoriametrics.com
  - kind: VLSingle.operator.victoriametrics.com
  - owner: VLSingle.operator.victoriametrics.com
  - kind: VLCluster.operator.victoriametrics.com
  - owner: VLCluster.operator.victoriametrics.com
  - kind: VLAgent.operator.victoriametrics.com
  - owner: VLAgent.operator.victoriametrics.com
  - kind: VTSingle.operator.victoriametrics.com
  - owner: VTSingle.operator.victoriametrics.com
  - kind: VTCluster.operator.victoriametrics.com
  - owner: VTCluster.operator.victoriametrics.com
holds:
  VMCluster.operator.victoriametrics.com: {spec: {paused: true}}
  VMSingle.operator.victoriametrics.com: {spec: {paused: true}}
  VMAgent.operator.victoriametrics.com: {spec: {paused: true}}
  VMAlert.operator.victoriametrics.com: {spec: {paused: true}}
  VMAlertmanager.operator.victoriametrics.com: {spec: {paused: true}}
  VMAuth.operator.victoriametrics.com: {spec: {paused: true}}
  VMAnomaly.operator.victoriametrics.com: {spec: {paused: true}}
  VLSingle.operator.victoriametrics.com: {spec: {paused: true}}
  VLCluster.operator.victoriametrics.com: {spec: {paused: true}}
  VLAgent.operator.victoriametrics.com: {spec: {paused: true}}
  VTSingle.operator.victoriametrics.com: {spec: {paused: true}}
  VTCluster.operator.victoriametrics.com: {spec: {paused: true}}
pins:
  VM_METRICS_VERSION: .*\bvictoriametrics/(?:vm(?!anomaly)[a-z]+|victoria-metrics):(v1\.[0-9.]+)(?:-.*)?
  VM_LOGS_VERSION: .*\bvictoriametrics/(?:vlagent|victoria-logs):(v[0-9.]+)(?:-.*)?
  VM_TRACES_VERSION: .*\bvictoriametrics/victoria-traces:(v[0-9.]+)(?:-.*)?
  VM_ANOMALY_VERSION: .*\bvictoriametrics/vmanomaly:(v[0-9.]+)(?:-.*)?
  VM_CONFIG_RELOADER_IMAGE: .*\bvictoriametrics/operator:config-reloader-.*

# Its StatefulSets are OnDelete, and it removes their outdated pods as each becomes ready.
restartsBy: template
deletesOutdated: true
# A sidecar has the programs take up changed config.
config: {effect: reload}
kinds:
  VMAlertmanagerConfig.operator.victoriametrics.com: {runsPods: false}
  VMNodeScrape.operator.victoriametrics.com: {runsPods: false}
  VMPodScrape.operator.victoriametrics.com: {runsPods: false}
  VMProbe.operator.victoriametrics.com: {runsPods: false}
  VMRule.operator.victoriametrics.com: {runsPods: false}
  VMScrapeConfig.operator.victoriametrics.com: {runsPods: false}
  VMServiceScrape.operator.victoriametrics.com: {runsPods: false}
  VMStaticScrape.operator.victoriametrics.com: {runsPods: false}
  VMUser.operator.victoriametrics.com: {runsPods: false}
