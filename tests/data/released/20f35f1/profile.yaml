apiVersion: rollsafe/v1
kind: Profile
name: widgets
description: Every key of the format
extends: vector-operator
match:
  - {owner: Widget, kind: Deployment.apps, labels: {widget: "*"}}
pause:
  Widget: kubectl -n {namespace} annotate widget {name} paused=true

compare: always
write: replace
rollout: kubernetes
kinds:
  Pod:
    pairBy: [widget]
    compare: three-way
    annotation: example.com/last-applied
    compareOptions: [IgnoreStatusFields, "IgnoreField:status"]
    ignore: [spec.nodeSelector]
    mergeTolerations: true
    write: recreate
    recreateWhen:
      terminated: true
      ownerSelector: spec.restartSelector
      ownerState: status.pods["{widget}"]
      settledState: Ready
    rollout: unmodelled
  Job.batch:
    compare: hash
    hashes:
      - {recipe: openstack-podspec, holder: owner, path: status.hash, apiMinor: 29}
      - {holder: self, path: metadata.annotations.digest}
    write: merge
    sets: [spec]
    merges: [metadata.labels]
    recreateOnRefusal: true
  Service:
    write: server-apply
    fieldManager: widgets
    forceConflicts: true
    keep: [spec.clusterIP]
    keepIfUnset: [spec.healthCheckNodePort]
  InstanceSet:
    rollout: instanceset
    defaults: {spec.replicas: 1}
    legacyContainers: [sidecar]
    sections: [hosts]
    config: {effect: restart, files: [app.conf], dynamicSettings: [log.level]}
