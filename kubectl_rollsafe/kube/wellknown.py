"""The labels, annotations and names that Kubernetes itself puts on objects."""

TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"

# What the built-in admission adds to every pod.
TOKEN_VOLUME_PREFIX = "kube-api-access-"
TOLERATED_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
