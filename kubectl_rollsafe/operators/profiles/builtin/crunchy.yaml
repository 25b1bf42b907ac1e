apiVersion: rollsafe/v1
kind: Profile
name: crunchy
description: CrunchyData/postgres-operator, v6.0.3
match:
  - labels: {postgres-operator.crunchydata.com/cluster: "*"}
  - kind: PostgresCluster.postgres-operator.crunchydata.com
  - owner: PostgresCluster.postgres-operator.crunchydata.com
  - kind: PGAdmin.postgres-operator.crunchydata.com
  - owner: PGAdmin.postgres-operator.crunchydata.com
holds:
  PostgresCluster.postgres-operator.crunchydata.com: {spec: {paused: true}}
cannotSee:
  - a restart that Postgres already has pending

# It has one OnDelete StatefulSet for each instance, and deletes their outdated pods. Postgres'
# parameters travel as the input of an exec, which a rehearsal compares with the installed release's.
restartsBy: template
deletesOutdated: true
atATime: 1
