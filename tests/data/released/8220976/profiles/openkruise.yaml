apiVersion: rollsafe/v1
kind: Profile
name: openkruise
description: openkruise/kruise, v1.9.0
kinds:
  # v1beta1 has moved the settings of an update under rollingUpdate.
  CloneSet.apps.kruise.io:
    workload:
      compares: bytes
      paused: [spec.updateStrategy.paused, spec.updateStrategy.rollingUpdate.paused]
      partition: [spec.updateStrategy.partition, spec.updateStrategy.rollingUpdate.partition]
      policy: [spec.updateStrategy.type, spec.updateStrategy.rollingUpdate.podUpdatePolicy]
      pace:
        - spec.minReadySeconds
        - spec.updateStrategy.maxSurge
        - spec.updateStrategy.maxUnavailable
        - spec.updateStrategy.rollingUpdate.maxSurge
        - spec.updateStrategy.rollingUpdate.maxUnavailable
      unmodelled: [spec.selector, spec.scaleStrategy.podsToDelete, spec.volumeClaimTemplates]
  StatefulSet.apps.kruise.io:
    workload:
      compares: bytes
      paused: [spec.updateStrategy.rollingUpdate.paused]
      partition: [spec.updateStrategy.rollingUpdate.partition]
      policy: [spec.updateStrategy.type, spec.updateStrategy.rollingUpdate.podUpdatePolicy]
      pace:
        - spec.updateStrategy.rollingUpdate.maxUnavailable
        - spec.updateStrategy.rollingUpdate.minReadySeconds
      unmodelled: [spec.selector, spec.ordinals, spec.reserveOrdinals, spec.volumeClaimTemplates]
