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
pause:
  Redis.redis.redis.opstreelabs.in: >-
    kubectl -n {namespace} annotate redis.redis.redis.opstreelabs.in {name}
    redis.opstreelabs.in/skip-reconcile=true --overwrite
  RedisReplication.redis.redis.opstreelabs.in: >-
    kubectl -n {namespace} annotate redisreplications.redis.redis.opstreelabs.in {name}
    redisreplication.opstreelabs.in/skip-reconcile=true --overwrite
  RedisSentinel.redis.redis.opstreelabs.in: >-
    kubectl -n {namespace} annotate redissentinels.redis.redis.opstreelabs.in {name}
    redissentinel.opstreelabs.in/skip-reconcile=true --overwrite
  RedisCluster.redis.redis.opstreelabs.in: >-
    kubectl -n {namespace} annotate redisclusters.redis.redis.opstreelabs.in {name}
    rediscluster.opstreelabs.in/skip-reconcile=true --overwrite

# It leaves the roll to Kubernetes. Its calls set up replication, and label the pods by role.
restartsBy: template
