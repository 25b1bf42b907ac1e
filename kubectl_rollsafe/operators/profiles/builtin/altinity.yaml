apiVersion: rollsafe/v1
kind: Profile
name: altinity
description: Altinity/clickhouse-operator, 0.25.6
match:
  - labels: {clickhouse.altinity.com/chi: "*"}
  - kind: ClickHouseInstallation.clickhouse.altinity.com
  - owner: ClickHouseInstallation.clickhouse.altinity.com
  - kind: ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com
  - owner: ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com
holds:
  ClickHouseInstallation.clickhouse.altinity.com: {spec: {suspend: "yes"}}
  ClickHouseKeeperInstallation.clickhouse-keeper.altinity.com: {spec: {suspend: "yes"}}
cannotSee:
  - a restart that it decides on from a host's state, such as a crashed server

# It has one StatefulSet for each replica, and may work on several shards at once.
restartsBy: template
# For most other changed files it shuts the server down, by rules in its own config.
config:
  effect: reload
  files:
    - chop-generated-remote_servers.xml
    - chop-generated-users.xml
    - chop-generated-quotas.xml
    - chop-generated-macros.xml
