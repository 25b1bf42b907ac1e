apiVersion: rollsafe/v1
kind: Profile
name: koperator-ignore-affinity
description: adobe/koperator, 6ddbfb81, which does not compare preferred affinities
extends: koperator

kinds:
  Pod:
    ignore:
      - spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution
      - spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution
      - spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution
