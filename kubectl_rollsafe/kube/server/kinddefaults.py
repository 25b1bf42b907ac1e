"""Defaults outside the pod spec, for workloads and the other kinds that charts hold."""

import base64
from collections.abc import Callable

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

_RBAC = "rbac.authorization.k8s.io"
_MATCHING = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = {"failurePolicy": "Fail", "timeoutSeconds": 10, **_MATCHING}
_TCP = {"protocol": "TCP"}

CONSTANTS: dict[str, Object] = {
    "v1.DeploymentSpec": {
        "replicas": 1,
        "revisionHistoryLimit": 10,
        "progressDeadlineSeconds": 600,
    },
    "v1.StatefulSetSpec": {
        "replicas": 1,
        "podManagementPolicy": "OrderedReady",
        "revisionHistoryLimit": 10,
        "persistentVolumeClaimRetentionPolicy": {},
    },
    "v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {
        "whenDeleted": "Retain",
        "whenScaled": "Retain",
    },
    "v1.DaemonSetSpec": {"revisionHistoryLimit": 10},
    "v1.ReplicaSetSpec": {"replicas": 1},
    "v1.ReplicationControllerSpec": {"replicas": 1},
    "v1.CronJobSpec": {
        "concurrencyPolicy": "Allow",
        "suspend": False,
        "successfulJobsHistoryLimit": 3,
        "failedJobsHistoryLimit": 1,
    },
    "v1.ServiceSpec": {"type": "ClusterIP", "sessionAffinity": "None"},
    "v1.ServicePort": _TCP,
    "v1.EndpointPort": {"name": "", **_TCP},
    "v1.NetworkPolicyPort": _TCP,
    "v1.IngressClassParametersReference": {"scope": "Cluster"},
    "v1.Secret": {"type": "Opaque"},
    "v1.PersistentVolumeClaimSpec": {"volumeMode": "Filesystem"},
    "v1.PersistentVolumeClaimStatus": {"phase": "Pending"},
    "v1.PersistentVolumeSpec": {
        "persistentVolumeReclaimPolicy": "Retain",
        "volumeMode": "Filesystem",
    },
    "v1.StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    "v1.CSIDriverSpec": {
        "attachRequired": True,
        "podInfoOnMount": False,
        "volumeLifecycleModes": ["Persistent"],
        "storageCapacity": False,
        "fsGroupPolicy": "ReadWriteOnceWithFSType",
        "requiresRepublish": False,
        "seLinuxMount": False,
    },
    "v1.PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"},
    "v1.RoleRef": {"apiGroup": _RBAC},
    "v1.HorizontalPodAutoscalerSpec": {"minReplicas": 1, "targetCPUUtilizationPercentage": 80},
    "v2.HorizontalPodAutoscalerSpec": {
        "minReplicas": 1,
        "metrics": [
            {
                "type": "Resource",
                "resource": {
                    "name": "cpu",
                    "target": {"type": "Utilization", "averageUtilization": 80},
                },
            }
        ],
    },
    "v1.ValidatingWebhook": _WEBHOOK,
    "v1.MutatingWebhook": {"reinvocationPolicy": "Never", **_WEBHOOK},
    "v1.RuleWithOperations": {"scope": "*"},
    "v1.NamedRuleWithOperations": {"scope": "*"},
    "v1.MatchResources": _MATCHING,
    "v1.ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
    "v1.ServiceReference": {"port": 443},
    "v1.CustomResourceDefinitionSpec": {"conversion": {"strategy": "None"}},
    "v1.FlowSchemaSpec": {"matchingPrecedence": 1000},
    "v1.ExemptPriorityLevelConfiguration": {"nominalConcurrencyShares": 0, "lendablePercent": 0},
    "v1.LimitedPriorityLevelConfiguration": {"nominalConcurrencyShares": 30, "lendablePercent": 0},
    "v1.QueuingConfiguration": {"queues": 64, "handSize": 8, "queueLengthLimit": 50},
}


def _rolling(strategy: Object, **defaults: int | str) -> None:
    if strategy.setdefault("type", "RollingUpdate") == "RollingUpdate":
        strategy["rollingUpdate"] = defaults | strategy.get("rollingUpdate", {})


def _stateful_set(spec: Object) -> None:
    strategy = spec["updateStrategy"]
    # Spelling out the default type, alone, leaves `rollingUpdate` unset.
    if "type" not in strategy or "rollingUpdate" in strategy:
        _rolling(strategy, partition=0)
    for claim in spec.get("volumeClaimTemplates", ()):
        claim.update(apiVersion="v1", kind="PersistentVolumeClaim")


def _inherit_labels(obj: Object) -> None:
    labels = objects.dig(obj, "spec", "template", "metadata", "labels")
    if labels and not objects.labels(obj):
        obj["metadata"]["labels"] = dict(labels)


def _replication_controller(controller: Object) -> None:
    _inherit_labels(controller)
    if labels := objects.dig(controller, "spec", "template", "metadata", "labels"):
        controller["spec"].setdefault("selector", dict(labels))


def _job(job: Object) -> None:
    """Sets a Job's defaults. A CronJob's template gets none of these."""
    _inherit_labels(job)
    spec = job["spec"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    policy = spec.get("podFailurePolicy")
    defaults = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in spec else 6,
        "completionMode": "NonIndexed",
        "suspend": False,
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if policy else "TerminatingOrFailed",
    }
    spec.update(defaults | spec)


def _service(spec: Object) -> None:
    affinity = spec.pop("sessionAffinityConfig", None)
    if spec["sessionAffinity"] == "ClientIP":
        timeout = objects.dig(affinity, "clientIP", "timeoutSeconds")
        seconds = 10800 if timeout is None else timeout
        spec["sessionAffinityConfig"] = {"clientIP": {"timeoutSeconds": seconds}}
    for port in spec.get("ports", ()):
        port["targetPort"] = port.get("targetPort") or port["port"]
    if reaches_outside(spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if spec["type"] != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
    if spec["type"] == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)


def reaches_outside(service_spec: Object) -> bool:
    kind = service_spec["type"]
    return kind in ("NodePort", "LoadBalancer") or (
        kind == "ClusterIP" and "externalIPs" in service_spec
    )


def _secret(secret: Object) -> None:
    for key, text in secret.pop("stringData", {}).items():
        encoded = base64.b64encode(text.encode(errors="replace")).decode()
        secret.setdefault("data", {})[key] = encoded
    if "data" in secret:
        secret["data"] = {key: value or "" for key, value in sorted(secret["data"].items())}


def _namespace(namespace: Object) -> None:
    if name := objects.name(namespace):
        namespace["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name


def _limit_range(item: Object) -> None:
    if item["type"] == "Container":
        limits = item.get("max", {}) | item.get("default", {})
        requests = item.get("min", {}) | limits | item.get("defaultRequest", {})
        item.update({k: v for k, v in (("default", limits), ("defaultRequest", requests)) if v})


def _subject(subject: Object) -> None:
    # A FlowSchema's subjects share the type's name, but have no name of their own.
    if "name" in subject and subject["kind"] in ("User", "Group"):
        subject.setdefault("apiGroup", _RBAC)


def _network_policy(spec: Object) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


def _scaling_behavior(behavior: Object) -> None:
    percent = {"type": "Percent", "value": 100, "periodSeconds": 15}
    pods = {"type": "Pods", "value": 4, "periodSeconds": 15}
    up = {"stabilizationWindowSeconds": 0, "selectPolicy": "Max", "policies": [pods, percent]}
    down = {"selectPolicy": "Max", "policies": [dict(percent)]}
    behavior["scaleUp"] = up | behavior.get("scaleUp", {})
    behavior["scaleDown"] = down | behavior.get("scaleDown", {})


def _resource_names(spec: Object) -> None:
    names = spec["names"]
    if kind := names["kind"]:
        names.setdefault("singular", kind.lower())
        names.setdefault("listKind", f"{kind}List")


RULES: dict[str, Callable[[Object], None]] = {
    "v1.DeploymentStrategy": lambda s: _rolling(s, maxUnavailable="25%", maxSurge="25%"),
    "v1.DaemonSetUpdateStrategy": lambda s: _rolling(s, maxUnavailable=1, maxSurge=0),
    "v1.StatefulSetSpec": _stateful_set,
    "v1.ReplicationController": _replication_controller,
    "v1.Job": _job,
    "v1.ServiceSpec": _service,
    "v1.Secret": _secret,
    "v1.Namespace": _namespace,
    "v1.LimitRangeItem": _limit_range,
    "v1.Subject": _subject,
    "v1.NetworkPolicySpec": _network_policy,
    "v2.HorizontalPodAutoscalerBehavior": _scaling_behavior,
    "v1.CustomResourceDefinitionSpec": _resource_names,
}
