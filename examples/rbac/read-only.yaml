# For inspect, hash, snapshot, rehearse, verify and `preview --dry-run client`. It cannot write.
# `rehearse -f` copies every namespace, so both roles are bound for the whole cluster:
#
#   kubectl create clusterrolebinding rollsafe-read --clusterrole rollsafe-read --group GROUP
#   kubectl create clusterrolebinding rollsafe-read-secrets \
#     --clusterrole rollsafe-read-secrets --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollsafe-read
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [get, list]
  - apiGroups:
      - admissionregistration.k8s.io
      - apiextensions.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - discovery.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [argoproj.io, helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io]
    resources: [applications, helmreleases, kustomizations, rollouts]
    verbs: [get, list]
  # What leads to a Service.
  - apiGroups: [gateway.networking.k8s.io, monitoring.coreos.com, route.openshift.io, traefik.io]
    resources:
      - grpcroutes
      - httproutes
      - ingressroutes
      - routes
      - servicemonitors
      - tcproutes
      - tlsroutes
      - udproutes
    verbs: [get, list]
  - apiGroups: [cert-manager.io, operators.coreos.com]  # A release's certificates and Subscription.
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [config.openshift.io, olm.operatorframework.io]  # What OLM gives an operator.
    resources: [clusterextensions, proxies]
    verbs: [get, list]
  - apiGroups: [operator.example.com]  # Replace with the API groups that your operator reads.
    resources: ["*"]
    verbs: [get, list]
---
# Apart, so that it can be withheld. Without it, whatever depends on a Secret is reported as not
# seen: Helm's release history, or an operator that reads one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollsafe-read-secrets
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
