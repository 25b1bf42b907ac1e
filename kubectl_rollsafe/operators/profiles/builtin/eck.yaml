apiVersion: rollsafe/v1
kind: Profile
name: eck
description: elastic/cloud-on-k8s, 7b93383d
match:
  - labels: {common.k8s.elastic.co/type: "*"}
  - kind: Elasticsearch.elasticsearch.k8s.elastic.co
  - kind: Kibana.kibana.k8s.elastic.co
  - kind: ApmServer.apm.k8s.elastic.co
  - kind: EnterpriseSearch.enterprisesearch.k8s.elastic.co
  - kind: Beat.beat.k8s.elastic.co
  - kind: Agent.agent.k8s.elastic.co
  - kind: Logstash.logstash.k8s.elastic.co
  - kind: ElasticMapsServer.maps.k8s.elastic.co
  - kind: PackageRegistry.packageregistry.k8s.elastic.co
  - kind: AutoOpsAgentPolicy.autoops.k8s.elastic.co
# This is deprecated, but the gentler pause-orchestration annotation needs 3.5.0.
holds:
  Elasticsearch.elasticsearch.k8s.elastic.co: &hold
    metadata: {annotations: {eck.k8s.elastic.co/managed: "false"}}
  Kibana.kibana.k8s.elastic.co: *hold
  ApmServer.apm.k8s.elastic.co: *hold
  EnterpriseSearch.enterprisesearch.k8s.elastic.co: *hold
  Beat.beat.k8s.elastic.co: *hold
  Agent.agent.k8s.elastic.co: *hold
  Logstash.logstash.k8s.elastic.co: *hold
  ElasticMapsServer.maps.k8s.elastic.co: *hold
  PackageRegistry.packageregistry.k8s.elastic.co: *hold
  AutoOpsAgentPolicy.autoops.k8s.elastic.co: *hold

cannotSee:
  - how long cluster health holds a restart back

kinds:
  StatefulSet: &workload
    write: replace
    merges: [metadata.labels, metadata.annotations]
  Deployment: *workload
  DaemonSet: *workload
restartsBy: template
# Elasticsearch's StatefulSets are OnDelete.
deletesOutdated: true
# The template's config-hash covers these. The last five are Elasticsearch's scripts.
config:
  effect: restart
  files:
    - elasticsearch.yml
    - kibana.yml
    - apm-server.yml
    - enterprise-search.yml
    - beat.yml
    - agent.yml
    - elastic-agent.yml
    - logstash.yml
    - elastic-maps-server.yml
    - pre-stop-hook-script.sh
    - prepare-fs.sh
    - readiness-port-script.sh
    - readiness-probe-script.sh
    - suspend.sh
  # The keystore.
  objects: ["*-secure-settings"]
hashes:
  - path: metadata.labels["common.k8s.elastic.co/template-hash"]
  - path: spec.template.metadata.annotations["elasticsearch.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["kibana.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["apm.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["enterprisesearch.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["beat.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["agent.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["logstash.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["maps.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["packageregistry.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["autoops.k8s.elastic.co/config-hash"]
