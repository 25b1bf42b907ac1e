apiVersion: rollsafe/v1
kind: Profile
name: percona-mongodb
description: percona/percona-server-mongodb-operator, v1.22.0
match:
  - kind: PerconaServerMongoDB.psmdb.percona.com
  - owner: PerconaServerMongoDB.psmdb.percona.com
# It has no hold: `spec.pause` shuts the database down.
cannotSee:
  - a new version that `upgradeOptions` takes from the version service

# It hashes config and certificates into the template. Under SmartUpdate the StatefulSet is OnDelete,
# and it deletes the secondaries in turn, and the primary last.
restartsBy: template
deletesOutdated: true
atATime: 1
