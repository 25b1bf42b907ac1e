apiVersion: rollsafe/v1
kind: Profile
name: ot-redis
description: OT-CONTAINER-KIT/redis-operator, v0.26.0
match:
  - kind: Redis.redis.redis.opstreelabs.in
  - owner: Redis.redis.redis.opstreelabs.in
  - kind: RedisReplication.redis.redis.opstreelabs.in
  - owner: RedisReplication.redis.redis.opstreelabs.in
  - kind: RedisSentinel.redis.redis.opstreelabs.in
  - owner: RedisSentinel.redis.redis.opstreelabs.in
  - kind: RedisCluster.redis.redis.opstreelabs.in
  - owner: RedisCluster.redis.redis.opstreelabs.in
holds:
  Redis.redis.redis.opstreelabs.in:
    metadata: {annotations: {redis.opstreelabs.in/skip-reconcile: "true"}}
  RedisReplication.redis.redis.opstreelabs.in:
    metadata: {annotations: {redisreplication.opstreelabs.in/skip-reconcile: "true"}}
  RedisSentinel.redis.redis.opstreelabs.in:
    metadata: {annotations: {redissentinel.opstreelabs.in/skip-reconcile: "true"}}
  RedisCluster.redis.redis.opstreelabs.in:
    metadata: {annotations: {rediscluster.opstreelabs.in/skip-reconcile: "true"}}

# It leaves the roll to Kubernetes. Its calls set up replication, and label the pods by role.
restartsBy: template
