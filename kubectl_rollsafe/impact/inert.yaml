# Changes to built-in kinds that do nothing to running pods, or to the way that leads to them.
# A row only says that a change needs no rule. A rule that finds harm in it still counts.
#
#   kinds    the kinds that the row is for; "*" is all of them
#   paths    any change at or below these
#   added    the same, but only where the field is new
#   but      for a kind, the keys that the row does not cover; * matches any text
#   created  a new object, unless it sets one of the paths under `unless`
#   deleted  a deletion
#   example  a merge patch for the row's first kind. A test previews it with and without the row,
#            and expects `in-place` and `unknown`. It also creates and deletes an object of each
#            kind, where the row says so.

- kinds: ["*"]
  paths: [metadata.labels]
  but:
    Service: [service.kubernetes.io/*, istio.io/*]
    EndpointSlice: [kubernetes.io/service-name, endpointslice.kubernetes.io/*]
    ServiceAccount: [azure.workload.identity/*]
    Namespace: [istio-injection, istio.io/*]
  reason: >-
    A label acts only through a selector. Rules follow the selectors that pick pods, nodes,
    namespaces, ClusterRoles and Services.
  example: {metadata: {labels: {app.kubernetes.io/version: "2"}}}

- kinds: ["*"]
  paths: [metadata.annotations]
  but:
    Service:
      - "*load*balancer*"
      - "*ingress.kubernetes.io/*"
      - "*.gke.io/*"
      - cloud.google.com/*
      - service.*kubernetes.io/*
      - external-dns.*
      - konghq.com/*
      - "*.cilium.io/*"
      - "*metallb*"
      - kube-vip.io/*
      - haproxy.*
      - tailscale.com/*
      - service.*.openshift.io/serving-cert-secret-name
    Ingress:
      - "*ingress*"
      - "*.gke.io/*"
      - cloud.google.com/*
      - external-dns.*
      - konghq.com/*
      - nginx.*
      - haproxy.*
      - "*cert-manager.io/*"
      - kubernetes.io/tls-acme
      - projectcontour.io/*
      - route.openshift.io/*
    ServiceAccount:
      - eks.amazonaws.com/*
      - iam.gke.io/*
      - azure.workload.identity/*
      - kubernetes.io/enforce-mountable-secrets
    Namespace:
      - scheduler.alpha.kubernetes.io/*
      - openshift.io/node-selector
      - openshift.io/sa.scc.*
      - "*linkerd.io/*"
      - iam.amazonaws.com/*
      - instrumentation.opentelemetry.io/*
      - sidecar.opentelemetry.io/*
    PersistentVolumeClaim: [volume.*kubernetes.io/*, pv.kubernetes.io/*]
    PersistentVolume: [volume.*kubernetes.io/*, pv.kubernetes.io/*]
    StorageClass: ["*/is-default-class"]
    IngressClass: ["*/is-default-class"]
  reason: >-
    Kubernetes reads no other annotation of these kinds. The keys that are left out configure a
    load balancer, an ingress controller, a cloud identity, an injector or a volume.
  example: {metadata: {annotations: {example.com/team: payments}}}

- kinds: ["*"]
  paths: [metadata.finalizers, metadata.generateName]
  reason: A finalizer only delays a later deletion, and a generated name has been drawn already.
  example: {metadata: {finalizers: [example.com/cleanup]}}

- kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob, Pod]
  created: true
  reason: New pods replace none that run. The rule for quotas counts the room that they take.

- kinds: [Deployment, StatefulSet, DaemonSet]
  paths: [spec.revisionHistoryLimit]
  reason: It only says how many revisions without pods are kept.
  example: {spec: {revisionHistoryLimit: 3}}

- kinds: [Deployment]
  paths: [spec.progressDeadlineSeconds]
  reason: When the deadline passes, only a condition in the status changes.
  example: {spec: {progressDeadlineSeconds: 900}}

- kinds: [StatefulSet]
  paths: [spec.persistentVolumeClaimRetentionPolicy]
  reason: It says what a scale-down or a deletion takes along, and each of those fails by itself.
  example: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}

- kinds: [CronJob]
  paths:
    - spec.schedule
    - spec.timeZone
    - spec.suspend
    - spec.concurrencyPolicy
    - spec.startingDeadlineSeconds
    - spec.successfulJobsHistoryLimit
    - spec.failedJobsHistoryLimit
  reason: These are about Jobs that are yet to start, or that have ended.
  example: {spec: {schedule: "5 4 * * *"}}

- kinds: [Job]
  paths: [spec.ttlSecondsAfterFinished, spec.podReplacementPolicy]
  reason: These apply once a pod or the Job has ended.
  example: {spec: {ttlSecondsAfterFinished: 60}}

- kinds: [ConfigMap, Secret]
  paths: [immutable]
  created: true
  reason: >-
    A pod reads only the config that it refers to. A rule follows the rollouts that have waited
    for a new one.
  example: {immutable: true}

- kinds: [Service]
  paths: [spec.sessionAffinity, spec.sessionAffinityConfig, spec.trafficDistribution]
  added: [spec.publishNotReadyAddresses, spec.ipFamilies, spec.ipFamilyPolicy]
  created: true
  reason: Every client still reaches a pod. The added fields only give it more addresses.
  example: {spec: {sessionAffinity: ClientIP}}

- kinds: [Ingress]
  created: true
  reason: It opens a new way in, and closes none.

- kinds: [Endpoints, EndpointSlice]
  created: true
  reason: A Service only gains addresses by it.

- kinds: [APIService]
  paths: [spec.groupPriorityMinimum, spec.versionPriority]
  added: [spec.caBundle, spec.insecureSkipTLSVerify]
  created: true
  reason: The API stays served by the same Service.
  example: {spec: {versionPriority: 200}}

- kinds: [ServiceAccount]
  paths: [secrets]
  added: [imagePullSecrets]
  created: true
  reason: Pods keep their tokens, and new ones can pull all that they could before.
  example: {imagePullSecrets: [{name: mirror}]}

- kinds: [Role, ClusterRole, RoleBinding, ClusterRoleBinding]
  created: true
  reason: Rights only ever add up.

- kinds: [HorizontalPodAutoscaler]
  paths: [spec.minReplicas, spec.metrics, spec.behavior, spec.targetCPUUtilizationPercentage]
  deleted: true
  reason: >-
    The number of pods follows the load, as it did before. Without an autoscaler it stays as it is.
  example: {spec: {minReplicas: 2}}

- kinds: [PodDisruptionBudget]
  paths: [spec]
  created: true
  deleted: true
  reason: A budget only limits evictions, and causes none.
  example: {spec: {minAvailable: 2}}

- kinds: [PersistentVolumeClaim]
  paths: [spec.resources.requests]
  created: true
  reason: A volume grows under its pods, and the server refuses to shrink one.
  example: {spec: {resources: {requests: {storage: 2Gi}}}}

- kinds: [StorageClass]
  paths: [allowVolumeExpansion, mountOptions, allowedTopologies]
  reason: Only volumes that are yet to be made or grown go by these.
  example: {allowVolumeExpansion: true}

- kinds: [StorageClass, IngressClass, PriorityClass, RuntimeClass]
  created: true
  unless:
    - globalDefault
    - metadata.annotations["storageclass.kubernetes.io/is-default-class"]
    - metadata.annotations["ingressclass.kubernetes.io/is-default-class"]
  reason: Only what names a class is affected by it.

- kinds: [PriorityClass]
  paths: [description]
  reason: It is text for people.
  example: {description: For the databases}

- kinds: [CustomResourceDefinition]
  paths: [spec.names.shortNames, spec.names.categories, spec.names.singular, spec.names.listKind]
  created: true
  reason: These names are for people, and a new kind has no resources yet.
  example: {spec: {names: {shortNames: [wd]}}}

- kinds: [Namespace, Node, PersistentVolume, PodTemplate]
  created: true
  reason: Nothing that runs uses it yet.

- kinds: [Lease]
  paths: [spec]
  created: true
  deleted: true
  reason: Those who contend for it take it again.
  example: {spec: {leaseDurationSeconds: 30}}

- kinds: [ControllerRevision, Event]
  created: true
  deleted: true
  reason: It is a record of the past, and a controller makes anew the one that it needs.
