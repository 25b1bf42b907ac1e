apiVersion: rollsafe/v1
kind: Profile
name: zalando
description: zalando/postgres-operator, a2585e3e
# Its objects have an owner only with enable_owner_references. These are its default labels.
match:
  - kind: postgresql.acid.zalan.do
  - owner: postgresql.acid.zalan.do
  - labels: {application: spilo, cluster-name: "*"}
  - labels: {application: spilo-logical-backup, cluster-name: "*"}
  - labels: {application: db-connection-pooler, cluster-name: "*"}
# It passes over a cluster that names another controller.
holds:
  postgresql.acid.zalan.do:
    metadata: {annotations: {acid.zalan.do/controller: paused}}

cannotSee:
  - a restart of Postgres inside its pod, which it asks Patroni for when a parameter changes

# It compares field by field, and a few template changes pass without a restart. This takes each
# for one. It also marks pods when it rotates a password.
kinds:
  StatefulSet:
    write: replace
    merges: [metadata.annotations]
atATime: 1
restartsBy:
  podState:
    path: metadata.annotations.zalando-postgres-operator-rolling-update-required
    values: ["true"]
deletesOutdated: true
