apiVersion: rollsafe/v1
kind: Profile
name: kubeblocks
description: apecloud/kubeblocks, 6c6da58
match:
  - labels: {app.kubernetes.io/managed-by: kubeblocks}
  - kind: InstanceSet.workloads.kubeblocks.io
  - owner: InstanceSet.workloads.kubeblocks.io

# A change of config that needs a restart is stamped into the template.
restartsBy: template
write: replace
kinds:
  InstanceSet:
    # The desired InstanceSet is taken as the component controller has merged it.
    sets: [spec]
    merges: [metadata.labels, metadata.annotations]
    rollout: instanceset
    legacyContainers: [config-manager, install-config-manager-tool]
    # What the CRD fills in, for when the CRD itself is not at hand.
    defaults:
      spec.replicas: 1
      spec.minReadySeconds: 0
      spec.flatInstanceOrdinal: false
      spec.disableDefaultHeadlessService: false
      spec.instances[*].replicas: 1
      spec.roles[*].updatePriority: 0
      spec.roles[*].participatesInQuorum: false
      spec.roles[*].isExclusive: false
      spec.template.spec.containers[*].ports[*].protocol: TCP
      spec.template.spec.initContainers[*].ports[*].protocol: TCP
      spec.template.spec.containers[*].livenessProbe.grpc.service: ""
      spec.template.spec.containers[*].readinessProbe.grpc.service: ""
      spec.template.spec.containers[*].startupProbe.grpc.service: ""
      spec.template.spec.initContainers[*].livenessProbe.grpc.service: ""
      spec.template.spec.initContainers[*].readinessProbe.grpc.service: ""
      spec.template.spec.initContainers[*].startupProbe.grpc.service: ""
  Pod:
    # Preview the InstanceSet: its controller builds the pods.
    rollout: unmodelled
