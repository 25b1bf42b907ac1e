# A release of the example operator, as its authors would publish it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image, replicas]
              properties:
                image: {type: string}
                paused: {type: boolean}
                replicas: {type: integer}
                user: {type: string}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: db-operator, namespace: operators}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: db-operator}
rules:
  - {apiGroups: [example.com], resources: [databases], verbs: [list]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: db-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: db-operator}
subjects:
  - {kind: ServiceAccount, name: db-operator, namespace: operators}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db-operator, namespace: operators}
spec:
  replicas: 1
  selector:
    matchLabels: {app: db-operator}
  template:
    metadata:
      labels: {app: db-operator}
    spec:
      serviceAccountName: db-operator
      containers:
        - name: operator
          image: registry.example/db-operator:1.0.0
          env:
            - {name: EXPORTER_IMAGE, value: registry.example/exporter:0.15}
