apiVersion: rollsafe/v1
kind: Profile
name: ydb
description: ydb-platform/ydb-kubernetes-operator, 0.4.30 to 5b2caca
match:
  - labels: {app.kubernetes.io/managed-by: ydb-operator}
  - owner: Storage.ydb.tech
  - owner: Database.ydb.tech
  - owner: StorageNodeSet.ydb.tech
  - owner: DatabaseNodeSet.ydb.tech
# Not spec.pause, which scales the pods to zero.
holds:
  Storage.ydb.tech: {spec: {operatorSync: false}}
  Database.ydb.tech: {spec: {operatorSync: false}}
  # A paused Storage or Database does not pass the flag on to its node sets.
  StorageNodeSet.ydb.tech: {spec: {operatorSync: false}}
  DatabaseNodeSet.ydb.tech: {spec: {operatorSync: false}}

compare: three-way
annotation: ydb.tech/last-applied
# The record holds status.replicas: 0.
compareOptions: [IgnoreStatusFields]
write: replace
sets: [metadata.labels, spec, data, stringData, binaryData]
merges: [metadata.annotations]
sections: [hosts]
kinds:
  StatefulSet:
    compareOptions: [IgnoreStatusFields, IgnoreVolumeClaimTemplateTypeMetaAndStatus]
    keep: [spec.selector.matchLabels]
