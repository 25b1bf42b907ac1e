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
# The gentler pause-orchestration annotation is ignored by releases from before April 2026.
pause:
  Elasticsearch.elasticsearch.k8s.elastic.co: >-
    kubectl -n {namespace} annotate elasticsearches.elasticsearch.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  Kibana.kibana.k8s.elastic.co: >-
    kubectl -n {namespace} annotate kibanas.kibana.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  ApmServer.apm.k8s.elastic.co: >-
    kubectl -n {namespace} annotate apmservers.apm.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  EnterpriseSearch.enterprisesearch.k8s.elastic.co: >-
    kubectl -n {namespace} annotate enterprisesearches.enterprisesearch.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  Beat.beat.k8s.elastic.co: >-
    kubectl -n {namespace} annotate beats.beat.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  Agent.agent.k8s.elastic.co: >-
    kubectl -n {namespace} annotate agents.agent.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  Logstash.logstash.k8s.elastic.co: >-
    kubectl -n {namespace} annotate logstashes.logstash.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  ElasticMapsServer.maps.k8s.elastic.co: >-
    kubectl -n {namespace} annotate elasticmapsservers.maps.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  PackageRegistry.packageregistry.k8s.elastic.co: >-
    kubectl -n {namespace} annotate packageregistries.packageregistry.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite
  AutoOpsAgentPolicy.autoops.k8s.elastic.co: >-
    kubectl -n {namespace} annotate autoopsagentpolicies.autoops.k8s.elastic.co {name}
    eck.k8s.elastic.co/managed=false --overwrite

# Elasticsearch's StatefulSets are OnDelete: it deletes the pods itself, as cluster health allows.
rollout: unmodelled
# The template's config-hash covers these.
config:
  effect: restart
  files: [elasticsearch.yml, kibana.yml, enterprise-search.yml, beat.yml, agent.yml, logstash.yml]
hashes:
  - path: metadata.labels["common.k8s.elastic.co/template-hash"]
  - path: spec.template.metadata.annotations["elasticsearch.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["kibana.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["apm.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["enterprisesearch.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["beat.k8s.elastic.co/config-hash"]
  - path: spec.template.metadata.annotations["agent.k8s.elastic.co/config-hash"]
