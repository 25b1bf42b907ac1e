apiVersion: rollsafe/v1
kind: Profile
name: argo-rollouts
description: argoproj/argo-rollouts, v1.9.1
kinds:
  Rollout.argoproj.io:
    workload:
      compares: meaning
      templateFrom: spec.workloadRef
      restartAt: spec.restartAt
      paused: [spec.paused]
      # Steps and promotion only set the pace, so new ones can end a wait.
      pace: [spec.strategy]
      unmodelled: [spec.selector, spec.workloadRef.scaleDown]
  AnalysisTemplate.argoproj.io: {runsPods: false}
  ClusterAnalysisTemplate.argoproj.io: {runsPods: false}
