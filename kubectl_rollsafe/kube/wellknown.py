"""The labels, annotations and names that Kubernetes itself puts on objects."""

TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision"
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
# Those that a controller adds to the labels of a pod's template.
POD_LABELS = frozenset(
    {
        TEMPLATE_HASH,
        REVISION_HASH,
        "pod-template-generation",
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
    }
)
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"

# Objects that every cluster has: a ConfigMap in each namespace, and two PriorityClasses.
ROOT_CA = "kube-root-ca.crt"
SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}

# What the built-in admission adds to every pod.
TOKEN_VOLUME_PREFIX = "kube-api-access-"  # five random characters follow
TOLERATED_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
