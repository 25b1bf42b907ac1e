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
pause:
  VMCluster.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmclusters.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  VMSingle.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmsingles.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  VMAgent.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmagents.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  VMAlert.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmalerts.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  VMAlertmanager.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmalertmanagers.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'
  VMAuth.operator.victoriametrics.com: >-
    kubectl -n {namespace} patch vmauths.operator.victoriametrics.com {name}
    --type=merge -p '{"spec":{"paused":true}}'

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
