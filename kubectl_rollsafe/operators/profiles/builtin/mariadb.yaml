apiVersion: rollsafe/v1
kind: Profile
name: mariadb
description: mariadb-operator/mariadb-operator, 26.6.0
match:
  - kind: MariaDB.k8s.mariadb.com
  - owner: MariaDB.k8s.mariadb.com
  - kind: MaxScale.k8s.mariadb.com
  - owner: MaxScale.k8s.mariadb.com
holds:
  MariaDB.k8s.mariadb.com: {spec: {suspend: true}}
  MaxScale.k8s.mariadb.com: {spec: {suspend: true}}

# It hashes config and certificates into the template. By default the StatefulSet is OnDelete, and
# it deletes the replicas in turn, and the primary last.
restartsBy: template
deletesOutdated: true
atATime: 1
