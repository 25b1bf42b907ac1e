apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
  ownerReferences:
  - apiVersion: example.com/v1
    kind: Database
    name: orders
    controller: true
    uid: c3aa59f0-6b0e-4de9-b5b9-ddb87e5dbc2e
  namespace: shop
  annotations:
    rollsafe/defaulted: "true"
spec:
  replicas: 3
  template:
    metadata:
      labels:
        example.com/database: orders
    spec:
      containers:
      - name: postgres
        image: postgres:17.2
        env:
        - name: PGDATA
          value: /data/postgres
        - name: POSTGRES_DB
          value: orders
        - name: POSTGRES_USER
          value: shop
  selector:
    matchLabels:
      example.com/database: orders
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orders
  ownerReferences:
  - apiVersion: example.com/v1
    kind: Database
    name: orders
    controller: true
    uid: c3aa59f0-6b0e-4de9-b5b9-ddb87e5dbc2e
  namespace: shop
  annotations:
    rollsafe/defaulted: "true"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      example.com/database: orders
