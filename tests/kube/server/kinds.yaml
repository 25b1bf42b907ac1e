# Sparse manifests, each with JSON merge patches that turn it into a later release.
# `refused` names the path that must be blamed; the real server decides everything else.
- manifest:
    apiVersion: v1
    kind: Service
    metadata: {name: plain}
    spec: {selector: {app: a}, ports: [{name: web, port: 80}]}
  releases:
    - {spec: {ports: [{name: web, port: 80, targetPort: http}, {name: dns, port: 53, protocol: UDP}]}}
    - {spec: {sessionAffinity: ClientIP}}
    - {spec: {sessionAffinityConfig: {clientIP: {timeoutSeconds: 5}}}}
    - {spec: {externalIPs: [192.0.2.1]}}
    - {spec: {type: ExternalName, externalName: db.example.com}}
    - {spec: {ipFamilyPolicy: PreferDualStack}}
    - {spec: {clusterIP: ""}}
    - {refused: spec.clusterIP, spec: {clusterIP: None}}
    - {refused: spec.ports, spec: {ports: null}}
    - {refused: spec.externalTrafficPolicy, spec: {externalTrafficPolicy: Local}}
    - {refused: "spec.ports[port=81].name", spec: {ports: [{name: web, port: 80}, {port: 81}]}}
    - {refused: "spec.ports[port=80].nodePort", spec: {ports: [{port: 80, nodePort: 30111}]}}
- manifest:
    apiVersion: v1
    kind: Service
    metadata: {name: headless}
    spec: {clusterIP: None, selector: {app: a}}
  releases:
    - {spec: {clusterIP: null, ports: [{port: 80}]}}
    - {spec: {publishNotReadyAddresses: true}}
    - {refused: spec.clusterIP, spec: {type: NodePort, ports: [{port: 80}]}}
- manifest:
    apiVersion: v1
    kind: Service
    metadata: {name: balanced}
    spec:
      type: LoadBalancer
      externalTrafficPolicy: Local
      ports: [{name: a, port: 80}, {name: b, port: 81}]
  releases:
    - {spec: {ports: [{name: b, port: 82}]}}
    - {spec: {type: NodePort}}
    - {spec: {type: ClusterIP}}
    - {spec: {externalTrafficPolicy: null}}
    - {spec: {allocateLoadBalancerNodePorts: false}}
    - {refused: spec.loadBalancerClass, spec: {loadBalancerClass: example.com/other}}
- manifest:
    apiVersion: v1
    kind: Secret
    metadata: {name: open}
    stringData: {password: hunter2-value, empty: "", unicode: "naïve"}
    data: {password: b2xk, key: "YWJj\nZGVm"}
  releases:
    - {stringData: {password: another-value}}
    - {stringData: null}
    - {immutable: true}
    - {refused: type, type: example.com/other}
    - {refused: 'data["a b"]', stringData: {a b: hunter2-value}}
    - {refused: data.key, data: {key: "hunter2-value!"}}
- manifest:
    apiVersion: v1
    kind: Secret
    metadata: {name: sealed}
    immutable: true
    type: kubernetes.io/tls
    stringData: {tls.crt: hunter2-value, tls.key: hunter2-value}
  releases:
    - {metadata: {labels: {a: b}}}
    - {refused: 'data["tls.key"]', stringData: {tls.key: another-value}}
    - {refused: immutable, immutable: false}
- manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: open}, data: {a: ""}, binaryData: {}}
  releases:
    - {data: null}
    - {binaryData: {b: AAEC}}
    - {refused: data.a, binaryData: {a: AAEC}}
    - {refused: data.port, data: {port: 8080}}
    - {refused: metadata.labels.version, metadata: {labels: {version: 1.0.0+build}}}
    - {refused: 'metadata.annotations["a/b/c"]', metadata: {annotations: {a/b/c: x}}}
- manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, immutable: true, data: {a: b}}
  releases:
    - {refused: data.c, data: {c: d}}
    - {refused: immutable, immutable: null}
- manifest:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: claim, finalizers: [kubernetes.io/pvc-protection]}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  releases:
    - {spec: {resources: {requests: {storage: "1073741824"}}}}
    - {spec: {storageClassName: fast}}
    - {spec: {volumeName: disk}}
    - {refused: spec.resources.requests.storage, spec: {resources: {requests: {storage: 2Gi}}}}
    - {refused: spec.accessModes, spec: {accessModes: [ReadWriteMany]}}
- manifest:
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk, finalizers: [kubernetes.io/pv-protection]}
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1024Mi}, hostPath: {path: /a}}
  releases:
    - {spec: {capacity: {storage: 2Gi}}}
    - {refused: spec.hostPath.path, spec: {hostPath: {path: /b}}}
- manifest:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      template: &job
        metadata: {labels: {app: a}}
        spec: {restartPolicy: Never, containers: [{name: a, image: a:1}]}
  patched: true
  releases:
    - {spec: {backoffLimit: 1, parallelism: 2, suspend: true}}
    - {refused: spec.completions, spec: {completions: 4}}
    - {refused: spec.template.spec.nodeSelector, spec: {template: {spec: {nodeSelector: {a: b}}}}}
    - refused: "spec.template.spec.containers[name=a].image"
      spec: {template: {spec: {containers: [{name: a, image: a:2}]}}}
- manifest:
    apiVersion: batch/v1
    kind: Job
    metadata: {name: waiting}
    spec:
      suspend: true
      completionMode: Indexed
      completions: 2
      parallelism: 2
      backoffLimitPerIndex: 1
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}
      template: *job
  patched: true
  releases:
    - {spec: {template: {spec: {nodeSelector: {a: b}}}}}
    - spec: {template: {spec: {affinity: {nodeAffinity: {}}}}}
    - {spec: {completions: 3, parallelism: 3}}
    - {refused: spec.template.spec.hostname, spec: {template: {spec: {hostname: a}}}}
- manifest:
    apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly}
    spec: {schedule: "0 3 * * *", jobTemplate: {spec: {template: *job}}}
  releases:
    - {spec: {successfulJobsHistoryLimit: 0, suspend: true}}
    - refused: spec.jobTemplate.spec.template.spec.restartPolicy
      spec: {jobTemplate: {spec: {template: {spec: {restartPolicy: null}}}}}
- manifest:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: set}
    spec:
      selector: {matchLabels: {app: a}}
      template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  releases:
    - {spec: {replicas: 0}}
    - {refused: spec.replicas, spec: {replicas: -1}}
    - {refused: spec.template.metadata.labels.app, spec: {template: {metadata: {labels: {app: b}}}}}
    - {refused: spec.template.spec.containers, spec: {template: {spec: {containers: null}}}}
- manifest: {apiVersion: v1, kind: ReplicationController, metadata: {name: rc}, spec: {template: *template}}
  releases:
    - {spec: {replicas: 3}}
- manifest:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {selector: {matchLabels: {app: a}}, template: *template}
  releases:
    - {spec: {template: {spec: {containers: [{name: a, image: IMAGE_PLACEHOLDER}]}}}}
    - {spec: {template: {spec: {containers: [{name: a, image: "Registry/a"}]}}}}
    - {spec: {template: {spec: {containers: [{name: a, image: "localhost:5000/a"}]}}}}
    - {spec: {template: {spec: {containers: [{name: a, image: a, securityContext: {procMount: Unmasked}}], hostUsers: false}}}}
    - {spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /v, readOnly: true, recursiveReadOnly: Enabled}]}], volumes: [{name: v}]}}}}
    - {spec: {template: {spec: {resourceClaims: [{name: gpu, resourceClaimName: gpu}]}}}}
    - {spec: {template: {spec: {volumes: [{name: v, rbd: {monitors: [m], image: i}}, {name: w, azureDisk: {diskName: d, diskURI: "https://example.com/d"}}]}}}}
    - {spec: {template: {spec: {volumes: [{name: v, projected: {sources: []}}]}}}}
    - {spec: {template: {spec: {volumes: [{name: v, projected: {sources: [{clusterTrustBundle: {name: a, path: a}}]}}]}}}}
    - {spec: {template: {spec: {overhead: {cpu: "0.0001"}}}}}
    - {since: 34, spec: {template: {spec: {hostnameOverride: a, resources: {limits: {cpu: "0.0001"}}}}}}
    - {since: 34, spec: {template: {spec: {containers: [{name: a, image: a, lifecycle: {stopSignal: SIGINT}}], os: {name: linux}}}}}
    - {refused: "spec.template.spec.volumes[name=v]", spec: {template: {spec: {volumes: [{name: v}, {name: v}]}}}}
    - {refused: "spec.template.spec.volumes[name=v]", spec: {template: {spec: {volumes: [{name: v, emptyDir: {}, secret: {secretName: s}}]}}}}
    - {refused: "spec.template.spec.volumes[name=v].secret.defaultMode", spec: {template: {spec: {volumes: [{name: v, secret: {secretName: s, defaultMode: 644}}]}}}}
    - {refused: "spec.template.spec.initContainers[name=a]", spec: {template: {spec: {initContainers: [{name: a, image: a}]}}}}
    - {refused: "spec.template.spec.initContainers[name=i].readinessProbe", spec: {template: {spec: {initContainers: [{name: i, image: a, readinessProbe: {tcpSocket: {port: 1}}}]}}}}
    - {refused: "spec.template.spec.containers[name=a].lifecycle.preStop.sleep", spec: {template: {spec: {containers: [{name: a, image: a, lifecycle: {preStop: {sleep: {seconds: 31}}}}]}}}}
    - {refused: "spec.template.spec.containers[name=a].image", spec: {template: {spec: {containers: [{name: a}]}}}}
    - {refused: "spec.template.spec.containers[name=a].resources.requests.gpu", spec: {template: {spec: {containers: [{name: a, image: a, resources: {requests: {gpu: 1}}}]}}}}
    - {refused: "spec.template.spec.tolerations[0].value", spec: {template: {spec: {tolerations: [{key: a, operator: Exists, value: b}]}}}}
    - {refused: spec.template.spec.dnsConfig.nameservers, spec: {template: {spec: {dnsPolicy: None}}}}
    - {refused: spec.template.spec.os.name, spec: {template: {spec: {os: {}}}}}
    - {refused: spec.template.spec.restartPolicy, spec: {template: {spec: {restartPolicy: Never}}}}
    - {refused: spec.template.spec.activeDeadlineSeconds, spec: {template: {spec: {activeDeadlineSeconds: 5}}}}
    - {refused: spec.strategy.rollingUpdate, spec: {strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}}}
    - {refused: spec.strategy.rollingUpdate.maxUnavailable, spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}}}
    - {refused: spec.progressDeadlineSeconds, spec: {minReadySeconds: 600}}
- manifest:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: a}}
      serviceName: db
      template: *template
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  releases:
    - {spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}}
    - {since: 32, spec: {revisionHistoryLimit: 2}}
    - {spec: {template: {spec: {containers: [{name: a, image: a, volumeMounts: [{name: data, mountPath: /d}]}]}}}}
    - {refused: spec.serviceName, spec: {serviceName: other}}
    - {refused: spec.volumeClaimTemplates, spec: {volumeClaimTemplates: null}}
- manifest:
    apiVersion: v1
    kind: Pod
    metadata: {name: gated}
    spec:
      schedulingGates: [{name: a}, {name: b}]
      nodeSelector: {a: b}
      activeDeadlineSeconds: 100
      terminationGracePeriodSeconds: -1
      containers: [{name: a, image: a}]
  patched: true
  releases:
    - {spec: {schedulingGates: [{name: b}], nodeSelector: {c: d}, activeDeadlineSeconds: 50}}
    - {spec: {tolerations: null, priority: null, preemptionPolicy: null}}
    - {refused: spec.nodeSelector.a, spec: {nodeSelector: {a: c}}}
    - {refused: spec.activeDeadlineSeconds, spec: {activeDeadlineSeconds: null}}
    - {refused: spec.schedulingGates, spec: {schedulingGates: [{name: c}]}}
    - {refused: spec.tolerations, spec: {tolerations: [{operator: Exists}]}}
- since: 34
  manifest:
    apiVersion: v1
    kind: Pod
    metadata: {name: budgeted, labels: {app: a}}
    spec:
      schedulingGates: [{name: a}]
      resources: {limits: {cpu: 2, memory: 1Gi}}
      initContainers: [{name: i, image: a, restartPolicy: Always, resources: {requests: {cpu: 250m}}}]
      containers: [{name: a, image: a, resources: {limits: {cpu: 500m}}}]
  patched: true
- manifest: {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, secrets: []}
- manifest: {apiVersion: v1, kind: Namespace, metadata: {name: kinds, labels: {c: d}}}
  releases:
    - {metadata: {labels: {a: b}}}
- manifest:
    apiVersion: v1
    kind: LimitRange
    metadata: {name: limits}
    spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}, {type: Pod, max: {cpu: 4}}]}
- manifest: {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 1000}}}
  releases:
    - {refused: spec.scopes, spec: {scopes: [BestEffort]}}
- manifest: {apiVersion: v1, kind: Endpoints, metadata: {name: outside}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 1}]}]}
- manifest: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: slice}, addressType: IPv4, endpoints: [], ports: [{port: 1}]}
- manifest: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: none}, rules: []}
- manifest:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: readers}
    roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: User, name: u}, {kind: Group, name: g}, {kind: ServiceAccount, name: s, apiGroup: ""}]
  releases:
    - {subjects: []}
    - {refused: roleRef.name, roleRef: {name: edit}}
- manifest:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: budget}
    spec: {maxUnavailable: 0, selector: {}}
  releases:
    - {spec: {selector: {matchLabels: {app: a}}}}
    - {refused: spec.maxUnavailable, spec: {minAvailable: 1}}
- manifest:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: scaler}
    spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
  releases:
    - {spec: {behavior: {}}}
    - {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 60}, scaleUp: {policies: [{type: Pods, value: 1, periodSeconds: 9}]}}}}
    - {refused: spec.maxReplicas, spec: {minReplicas: 6}}
- manifest:
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata: {name: old-scaler}
    spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
- manifest: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}
  releases:
    - {spec: {egress: [{ports: [{port: 53}]}], ingress: [{}]}}
    - {spec: {egress: []}}
- manifest:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: door}
    spec:
      tls: []
      rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
  releases:
    - {spec: {ingressClassName: edge}}
- manifest:
    apiVersion: networking.k8s.io/v1
    kind: IngressClass
    metadata: {name: edge}
    spec: {controller: example.com/a, parameters: {kind: Settings, name: s}}
  releases:
    - {refused: spec.controller, spec: {controller: example.com/b}}
- manifest:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: unused}
    webhooks: &webhooks
      - name: a.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: nowhere, name: a}, caBundle: ""}
        rules: [{apiGroups: [unused.example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]
- manifest: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: unused}, webhooks: *webhooks}
- manifest:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: unused}
    spec:
      validations: [{expression: "true"}]
      matchConstraints:
        resourceRules: [{apiGroups: [unused.example.com], apiVersions: [v1], operations: [CREATE], resources: [none]}]
- manifest:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.kinds.example.com, creationTimestamp: null}
    spec:
      group: kinds.example.com
      scope: Namespaced
      preserveUnknownFields: false
      names: {kind: Gadget, plural: gadgets}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size, priority: 0}]
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: []
                  properties:
                    size: {type: integer, default: 1, minimum: 0, nullable: false}
                    tags: {type: array, items: {type: string, description: "", nullable: false}}
                    rest: {type: object, additionalProperties: {type: string, enum: []}}
                    open: {type: object, additionalProperties: true}
    status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}
  releases:
    - {spec: {names: {shortNames: [gd]}}}
    - {refused: spec.scope, spec: {scope: Cluster}}
- manifest: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/a}
  releases:
    - {allowVolumeExpansion: true}
    - {refused: parameters, parameters: {a: b}}
- manifest: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csi.example.com}, spec: {}}
  releases:
    - {spec: {podInfoOnMount: true}}
    - {refused: spec.attachRequired, spec: {attachRequired: false}}
- manifest: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: middling}, value: 5}
  releases:
    - {refused: value, value: 6}
- manifest:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    metadata: {name: unused}
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
- manifest:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    metadata: {name: unused}
    spec:
      priorityLevelConfiguration: {name: unused}
      rules: [{subjects: [{kind: User, user: {name: nobody}}], nonResourceRules: [{verbs: [get], nonResourceURLs: [/none]}]}]
