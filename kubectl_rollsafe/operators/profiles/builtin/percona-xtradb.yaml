apiVersion: rollsafe/v1
kind: Profile
name: percona-xtradb
description: percona/percona-xtradb-cluster-operator, 52cfd58c
match:
  - labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}
  - kind: PerconaXtraDBCluster.pxc.percona.com
  - owner: PerconaXtraDBCluster.pxc.percona.com
# It has no hold: `spec.pause` shuts the database down.
cannotSee:
  - a new version that `upgradeOptions` takes from the version service

# It hashes config and certificates into the template. Under SmartUpdate the StatefulSet is
# OnDelete, and it deletes the replicas in turn, and the primary last.
restartsBy: template
deletesOutdated: true
atATime: 1
