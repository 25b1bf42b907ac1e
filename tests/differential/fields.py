"""Realistic random values for the fields of a pod spec, spelled as people spell them."""

from collections.abc import Callable
from random import Random
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

Draw = Callable[[Random], Any]

# These must exist wherever the pods are to run.
SERVICE_ACCOUNTS = ("default", "operand", "operand-v2")
PRIORITY_CLASS = "operand-high"

# Each row spells one amount.
SPELLINGS: tuple[tuple[Any, ...], ...] = (
    ("100m", "0.1", 0.1),
    ("500m", "0.5", 0.5, "5e-1"),
    ("1", 1, "1000m", "1.0"),
    ("2", 2, "2000m"),
    ("64Mi", "67108864", "65536Ki"),
    ("512Mi", "0.5Gi", 536870912),
    ("1Gi", "1024Mi", "1073741824"),
    ("2G", "2000M", "2e9"),
)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def either(*choices: Any) -> Draw:
    """One of the choices, each a value or a draw."""
    return lambda rng: _drawn(rng, rng.choice(choices))


def struct(always: Object | None = None, /, **sometimes: Any) -> Draw:
    def draw(rng: Random) -> Object:
        chosen = {name: value for name, value in sometimes.items() if rng.random() < 0.45}
        return {name: _drawn(rng, value) for name, value in ((always or {}) | chosen).items()}

    return draw


def some(*entries: Any, most: int = 3) -> Draw:
    """A list of different entries, in any order."""

    def draw(rng: Random) -> list[Any]:
        chosen = rng.sample(entries, rng.randint(1, min(most, len(entries))))
        return [_drawn(rng, entry) for entry in chosen]

    return draw


def _drawn(rng: Random, value: Any) -> Any:
    return value(rng) if callable(value) else objects.clone(value)


def _amount(*rows: int) -> Draw:
    return either(*(spelling for row in rows for spelling in SPELLINGS[row]))


def _only(name: str, value: Any) -> Draw:
    return struct({name: value})


FLAG = either(True, False)
IMAGE = either(
    "registry.example.com/db/server:1.4.2",
    "registry.example.com/db/server:1.5.0",
    "registry.example.com:5000/db/server",
    "example/agent:latest",
    "example/agent:v2",
    "busybox",
    f"example/agent@sha256:{'ab' * 32}",
    f"example/agent:latest@sha256:{'cd' * 32}",
)
_MODE = either(0o644, 0o440, 0o755, 0)
_CONFIG = either("settings", "settings-v2")
_ITEMS = some(struct({"key": "a", "path": "a.conf"}, mode=_MODE), {"key": "b", "path": "b.conf"})
_FIELD = struct({"fieldPath": either("metadata.name", "metadata.namespace")}, apiVersion="v1")
_KEY = struct({"name": _CONFIG, "key": either("a", "b")}, optional=FLAG)
_LIMIT = struct({"resource": "limits.memory"}, divisor=either("1Mi", "1", 0, "1024Ki"))
_TEXT = either("1", "on", "", "a <b> & c", "naïve ☃", "$(MODE)/x", "line\nbreak", "0644")
_PORT = either(8080, 9090, "http")
_HTTP = struct(
    {"port": _PORT},
    path=either("/", "/healthz", ""),
    scheme=either("HTTP", "HTTPS"),
    httpHeaders=some({"name": "Accept", "value": "*/*"}, {"name": "X-Probe", "value": "1"}),
)
_EXEC = _only("command", either(["true"], ["sh", "-c", "test -f /ready"]))
_HOOK = either(_only("exec", _EXEC), _only("httpGet", _HTTP), {"sleep": {"seconds": 5}})
_SECCOMP = either({"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "p.json"})
_PEERS = either(
    {"matchLabels": {"tier": "data"}},
    {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["data", "cache"]}]},
    {},
)
_TERM = struct(
    {"topologyKey": either("kubernetes.io/hostname", "zone"), "labelSelector": _PEERS},
    namespaceSelector={},
    matchLabelKeys=["app"],
)
# Every node satisfies these, so that a DaemonSet's pods go only when they are replaced.
_NODE_TERM = _only(
    "matchExpressions",
    some(
        {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]},
        {"key": "spot", "operator": "DoesNotExist"},
    ),
)
_POD_AFFINITY = struct(
    **{
        _REQUIRED: some(_TERM),
        _PREFERRED: some(struct({"weight": either(1, 100), "podAffinityTerm": _TERM})),
    }
)
_IDENTITY: Object = {
    "runAsUser": either(0, 1000, 65532),
    "runAsGroup": either(0, 1000),
    "runAsNonRoot": FLAG,
    "seccompProfile": _SECCOMP,
    "seLinuxOptions": struct(level="s0:c1,c2"),
}
CLAIM_SPEC = struct(
    {
        "accessModes": ["ReadWriteOnce"],
        "resources": _only("requests", _only("storage", _amount(6))),
    },
    storageClassName=either("fast", ""),
    volumeMode="Filesystem",
)


def _variable(name: str) -> Draw:
    sources = ("fieldRef", _FIELD), ("configMapKeyRef", _KEY), ("secretKeyRef", _KEY)
    source = either(*(_only(*pair) for pair in (*sources, ("resourceFieldRef", _LIMIT))))
    plain = struct({"name": name, "value": _TEXT})
    return either(plain, plain, struct({"name": name, "valueFrom": source}))


def _probe(**extra: Any) -> Draw:
    handlers = {
        "httpGet": _HTTP,
        "exec": _EXEC,
        "tcpSocket": _only("port", _PORT),
        "grpc": struct({"port": 9090}, service=either("", "health")),
    }
    timing = {
        "initialDelaySeconds": either(0, 5),
        "periodSeconds": either(10, 30, 0),
        "timeoutSeconds": either(1, 5),
        "failureThreshold": either(3, 6),
    }
    return either(*(struct({name: draw}, **timing, **extra) for name, draw in handlers.items()))


def _volume(name: str) -> Draw:
    downward = _only("items", some(struct({"path": "name", "fieldRef": _FIELD})))
    projections = some(
        _only(
            "serviceAccountToken", struct({"path": "token"}, expirationSeconds=either(3600, 900))
        ),
        _only("configMap", struct({"name": _CONFIG}, optional=FLAG)),
        _only("downwardAPI", downward),
    )
    claim = struct({"spec": CLAIM_SPEC}, metadata=struct(labels={"use": "scratch"}))
    sources = {
        "emptyDir": struct(medium=either("", "Memory"), sizeLimit=_amount(4, 6)),
        "configMap": struct({"name": _CONFIG}, defaultMode=_MODE, items=_ITEMS, optional=FLAG),
        "secret": struct({"secretName": _CONFIG}, defaultMode=_MODE, items=_ITEMS),
        "hostPath": struct({"path": "/var/log"}, type=either("", "Directory")),
        "persistentVolumeClaim": struct({"claimName": "shared"}, readOnly=FLAG),
        "projected": struct({"sources": projections}, defaultMode=_MODE),
        "downwardAPI": downward,
        "ephemeral": _only("volumeClaimTemplate", claim),
        "csi": struct({"driver": "csi.example.com"}, readOnly=FLAG, volumeAttributes={"a": "b"}),
        "nfs": struct({"server": "nfs.example.com", "path": "/data"}, readOnly=FLAG),
    }
    drawn = [struct({"name": name, source: draw}) for source, draw in sources.items()]
    return either(*drawn, *drawn[:3], {"name": name})


def _mount(name: str) -> Draw:
    always = {"name": name, "mountPath": either(f"/{name}", f"/{name}", f"/mnt/{name}")}
    return struct(always, readOnly=FLAG, subPath=either("", "sub"))


_VOLUME_NAMES = ("config", "certs", "scratch", "logs", "plugins")
_VARIABLES = [_variable(name) for name in ("MODE", "POD_NAME", "HEAP", "TOKEN", "log.level")]
PROBED: dict[str, Draw] = {
    "livenessProbe": _probe(terminationGracePeriodSeconds=10),
    "readinessProbe": _probe(successThreshold=either(1, 2)),
    "startupProbe": _probe(successThreshold=1),
    "lifecycle": struct(preStop=_HOOK, postStart=_HOOK),
}
CONTAINER: dict[str, Draw] = {
    "imagePullPolicy": either("Always", "IfNotPresent"),
    "command": either(["/entrypoint"], ["sh", "-c", "exec server"]),
    "args": some("--verbose", "--port=8080", "--peers=3", ""),
    "workingDir": either("/srv", ""),
    # Now and then a name comes twice, as when a chart lets its user override a variable.
    "env": either(*[some(*_VARIABLES, most=5)] * 6, some(*_VARIABLES, _variable("MODE"), most=6)),
    "envFrom": some(
        struct({"configMapRef": struct({"name": _CONFIG}, optional=FLAG)}, prefix="APP_"),
        _only("secretRef", _only("name", _CONFIG)),
    ),
    "ports": some(
        struct({"containerPort": 8080}, name="http", protocol="TCP"),
        struct({"containerPort": 9090}, name=either("metrics", "grpc")),
        struct({"containerPort": 53}, name="dns-tcp", protocol="TCP"),
        struct({"containerPort": 53, "protocol": "UDP"}, name="dns"),
    ),
    "resources": struct(
        requests=struct(cpu=either(_amount(0, 1), _amount(0), "0.0001"), memory=_amount(4, 5)),
        limits=struct(cpu=_amount(2, 3), memory=_amount(6, 7), **{"example.com/gpu": 1}),
    ),
    "volumeMounts": some(*map(_mount, _VOLUME_NAMES)),
    "securityContext": struct(
        **_IDENTITY,
        readOnlyRootFilesystem=FLAG,
        allowPrivilegeEscalation=FLAG,
        capabilities=struct(drop=["ALL"], add=some("NET_ADMIN", "SYS_TIME")),
        procMount="Default",
    ),
    "terminationMessagePolicy": either("File", "FallbackToLogsOnError"),
    "terminationMessagePath": either("/dev/termination-log", "/tmp/last-words"),
    "stdin": FLAG,
    "resizePolicy": some({"resourceName": "cpu", "restartPolicy": "NotRequired"}),
}
POD: dict[str, Draw] = {
    "volumes": some(*map(_volume, _VOLUME_NAMES), most=5),
    "serviceAccountName": either(*SERVICE_ACCOUNTS),
    "serviceAccount": either(*SERVICE_ACCOUNTS),
    "automountServiceAccountToken": FLAG,
    "enableServiceLinks": FLAG,
    "terminationGracePeriodSeconds": either(30, 10, 300),
    "restartPolicy": either("Always"),
    "dnsPolicy": either("ClusterFirst", "Default", "ClusterFirstWithHostNet"),
    "dnsConfig": struct(options=some({"name": "ndots", "value": "2"}, {"name": "edns0"})),
    "hostNetwork": FLAG,
    "hostUsers": either(True),
    "hostAliases": some(
        {"ip": "192.0.2.1", "hostnames": ["a.example"]},
        struct({"ip": "192.0.2.2", "hostnames": some("b.example", "c.example")}),
    ),
    "subdomain": either("peers"),
    "shareProcessNamespace": FLAG,
    "schedulerName": either("default-scheduler", "packer"),
    "priorityClassName": either(PRIORITY_CLASS, ""),
    "imagePullSecrets": some({"name": "pull"}, {"name": "mirror"}),
    "nodeSelector": either({"kubernetes.io/os": "linux"}, {}),
    "os": either({"name": "linux"}),
    "readinessGates": some({"conditionType": "example.com/in-rotation"}),
    "securityContext": struct(
        **_IDENTITY,
        fsGroup=either(0, 2000),
        supplementalGroups=some(10, 20),
        supplementalGroupsPolicy="Merge",
        sysctls=some({"name": "kernel.shm_rmid_forced", "value": "1"}),
    ),
    "tolerations": some(
        struct({"key": "dedicated", "value": "data"}, operator="Equal", effect="NoSchedule"),
        {"operator": "Exists"},
        struct(
            {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"},
            tolerationSeconds=either(60, 300),
        ),
    ),
    "affinity": struct(
        podAntiAffinity=_POD_AFFINITY,
        podAffinity=_POD_AFFINITY,
        nodeAffinity=struct(
            **{
                _REQUIRED: _only("nodeSelectorTerms", some(_NODE_TERM, _NODE_TERM)),
                _PREFERRED: some(struct({"weight": 10, "preference": _NODE_TERM})),
            }
        ),
    ),
    "topologySpreadConstraints": some(
        *(
            struct(
                {"topologyKey": key, "maxSkew": either(1, 2), "whenUnsatisfiable": action},
                labelSelector=_PEERS,
                nodeTaintsPolicy="Honor",
            )
            for key in ("zone", "kubernetes.io/hostname")
            for action in ("ScheduleAnyway", "DoNotSchedule")
        )
    ),
}
LABELS = struct(
    tier=either("data", "cache"),
    **{"helm.sh/chart": either("db-1.0.0", "db-1.1.0"), "app.kubernetes.io/part-of": "shop"},
)
ANNOTATIONS = struct(
    note=_TEXT, **{"checksum/config": either("0f3a", "77b1"), "example.com/scrape": "true"}
)
