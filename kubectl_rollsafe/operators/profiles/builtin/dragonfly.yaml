apiVersion: rollsafe/v1
kind: Profile
name: dragonfly
description: dragonflydb/dragonfly-operator, v1.6.1
match:
  - kind: Dragonfly.dragonflydb.io
  - owner: Dragonfly.dragonflydb.io

# The StatefulSet is OnDelete. It deletes the replicas in turn, and the master after a failover.
restartsBy: template
deletesOutdated: true
atATime: 1
