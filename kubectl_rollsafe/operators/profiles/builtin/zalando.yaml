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
pause:
  postgresql.acid.zalan.do: >-
    kubectl -n {namespace} annotate postgresqls.acid.zalan.do {name}
    acid.zalan.do/controller=paused --overwrite

# It compares field by field, marks the pods of an OnDelete set, and then deletes them itself.
rollout: unmodelled
# At every sync it asks Patroni and Postgres. It writes the StatefulSet before either.
harmlessCalls: [8008, 5432]
