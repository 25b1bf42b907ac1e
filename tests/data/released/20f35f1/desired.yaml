kind: ConfigMap
apiVersion: v1
metadata:
  name: web
  annotations:
    widgets.example.com/rendered: 4c749070ed244419
    rollsafe/defaulted: "true"
  ownerReferences:
  - apiVersion: widgets.example.com/v1
    kind: Widget
    name: web
    uid: 5e33aeb4-2c73-433a-af55-cb4940df3b63
    controller: true
  namespace: shop
data:
  config.yaml: |
    listen: 80
    hosts: [a, b]
---
kind: Deployment
apiVersion: apps/v1
metadata:
  name: web
  annotations:
    widgets.example.com/rendered: 0134064701ad92a0
    rollsafe/defaulted: "true"
  ownerReferences:
  - apiVersion: widgets.example.com/v1
    kind: Widget
    name: web
    uid: 5e33aeb4-2c73-433a-af55-cb4940df3b63
    controller: true
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      widget: web
  template:
    metadata:
      labels:
        widget: web
    spec:
      volumes:
      - name: data
        emptyDir: {}
      - name: config
        configMap:
          name: web
          defaultMode: 420
      containers:
      - name: app
        image: widget:1
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 25%
      maxSurge: 25%
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
