"""Services, the routes to them, and NetworkPolicies."""

from tests.support.builders import annotated, built_in, custom, labelled, patched, secret, workload
from tests.support.changes.change import Change, approval
from tests.support.clusters import running

LOST, NO_PODS, UNJUDGED = "traffic-lost", "service-loses-pods", "not-judged"
TEMPLATE = ("spec", "template")


def web(*ports, kind="Deployment", **fields):
    declared = [{"name": name, "containerPort": number} for name, number in ports]
    return workload(kind, container={"ports": declared}, **fields)


def service(*ports, name="web", selector=None, **spec):
    listed = [
        {"name": n, "port": port, "targetPort": to} for n, port, to in ports or [("http", 80, 8080)]
    ]
    return built_in(
        "Service", name, spec={"selector": selector or {"app": "web"}, "ports": listed, **spec}
    )


def ingress(port, *, name="web", host="shop.example.com", to="web", **spec):
    backend = {
        "service": {"name": to, "port": {"name" if isinstance(port, str) else "number": port}}
    }
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    return built_in(
        "Ingress", name, spec={"rules": [{"host": host, "http": {"paths": paths}}], **spec}
    )


def policy(name="web", selector=None, **spec):
    types = [word.capitalize() for word in spec] or ["Ingress"]
    picks = {"matchLabels": {"app": "web"} if selector is None else selector}
    return built_in(
        "NetworkPolicy", name, spec={"podSelector": picks, "policyTypes": types, **spec}
    )


def allow(*ports, peers=None, field="from"):
    return {"ports": [{"port": port} for port in ports]} | ({field: peers} if peers else {})


def pods(**labels):
    return {"podSelector": {"matchLabels": labels}}


def route(host="shop.example.com", port=80):
    spec = {"hostnames": [host], "rules": [{"backendRefs": [{"name": "web", "port": port}]}]}
    return custom(spec, "HTTPRoute", group="gateway.networking.k8s.io")


WEB, SERVICE = web(("http", 8080), ("metrics", 9100)), service()
BOTH = service(("http", 80, "http"), ("metrics", 9100, "metrics"))
UP = [WEB, SERVICE]
BALANCED = service(type="LoadBalancer")
RENAMED = service(("web", 80, 8080))
TIERED = labelled(WEB, {"tier": "front"}, *TEMPLATE)
DB = web(("sql", 5432), kind="StatefulSet", replicas=3)
NEW_DB = web(("sql", 5432), kind="StatefulSet", replicas=3, image="app:2")
TLS = secret({"tls.crt": "a", "tls.key": "b"}, "tls") | {"type": "kubernetes.io/tls"}
SECURE = ingress(80, tls=[{"hosts": ["shop.example.com"], "secretName": "tls"}])
MONITOR = custom(
    {"selector": {"matchLabels": {}}, "endpoints": [{"port": "http"}]},
    "ServiceMonitor",
    group="monitoring.coreos.com",
)
DENY_ALL = policy("deny", {})

CHANGES = {
    "a port moves": Change(UP, [service(("http", 81, 8080))], 1, {"service/web": [LOST]}),
    "a port moves, and an Ingress names it": Change(
        [*UP, ingress(80)],
        [service(("http", 81, 8080))],
        1,
        {"service/web": [LOST]},
        says="ingress/web will not find it",
    ),
    "a port moves on a Service with no pods": Change(
        [WEB, service(selector={"app": "none"})],
        [service(("http", 81, 8080), selector={"app": "none"})],
        0,
    ),
    "a port is added": Change(UP, [service(("http", 80, 8080), ("more", 81, 9100))], 0),
    "a target moves to a port that no pod declares": Change(
        UP, [service(("http", 80, 9999))], 1, {"service/web": [LOST]}
    ),
    "a target moves to another declared port": Change(UP, [service(("http", 80, 9100))], 0),
    "a target becomes the port's name": Change(UP, [service(("http", 80, "http"))], 0),
    "a target moves, and the pods declare no port": Change(
        [web(), SERVICE], [service(("http", 80, 9999))], 3, {"service/web": [UNJUDGED]}
    ),
    "a target and the pods move together": Change(
        UP,
        [web(("http", 9090)), service(("http", 80, 9090))],
        1,
        {"service/web": [LOST]},
        says="only new pods declare",
    ),
    "the pods leave the target": Change(UP, [web(("http", 9090))], 1, {"deployment/web": [LOST]}),
    "the pods drop a port that no Service uses": Change(UP, [web(("http", 8080))], 0),
    "one of two named targets goes": Change(
        [WEB, BOTH], [web(("http", 8080))], 1, {"deployment/web": [LOST]}
    ),
    "a named target is renamed with the pods": Change(
        [WEB, service(("http", 80, "http"))],
        [web(("www", 8080)), service(("http", 80, "www"))],
        1,
        {"service/web": [NO_PODS]},
    ),
    "a target was broken before": Change(
        [WEB, service(("http", 80, "nope"))], [web(("http", 8080))], 0
    ),
    "a load balancer becomes a ClusterIP": Change(
        [WEB, BALANCED], [service(type="ClusterIP")], 1, {"service/web": [LOST]}
    ),
    "a ClusterIP becomes a load balancer": Change(UP, [BALANCED], 0),
    "an external address goes": Change(
        [WEB, service(externalIPs=["192.0.2.1"])], [SERVICE], 1, {"service/web": [LOST]}
    ),
    "requests from outside stay on their node": Change(
        [WEB, BALANCED],
        [patched(BALANCED, spec={"externalTrafficPolicy": "Local"})],
        3,
        {"service/web": [UNJUDGED]},
    ),
    "a load balancer's annotation changes": Change(
        [WEB, BALANCED],
        [annotated(BALANCED, {"service.beta.kubernetes.io/aws-load-balancer-internal": "true"})],
        3,
        {"service/web": [UNJUDGED]},
    ),
    "the sources of a load balancer are narrowed": Change(
        [WEB, BALANCED],
        [patched(BALANCED, spec={"loadBalancerSourceRanges": ["192.0.2.0/24"]})],
        3,
        {"service/web": [UNJUDGED]},
        says="spec.loadBalancerSourceRanges",
    ),
    "an alias is deleted": Change(
        [],
        [],
        1,
        {"service/web": [LOST]},
        gone=[built_in("Service", spec={"type": "ExternalName", "externalName": "example.com"})],
    ),
    "a port that nothing names is renamed": Change([*UP, ingress(80)], [RENAMED], 0),
    "a port that an Ingress names is renamed": Change(
        [*UP, ingress("http")], [RENAMED], 1, {"service/web": [LOST]}
    ),
    "a port is renamed in the Ingress too": Change(
        [*UP, ingress("http")], [RENAMED, ingress("web")], 0
    ),
    "a port that a monitor names is renamed": Change(
        [*UP, MONITOR, ingress(80)],
        [RENAMED],
        1,
        {"service/web": [LOST]},
        assumable=("ServiceMonitor",),
    ),
    "an Ingress names a port that does not exist": Change(
        [*UP, ingress(80)], [ingress(81)], 1, {"ingress/web": [LOST]}
    ),
    "an Ingress changes its host": Change(
        [*UP, ingress(80)], [ingress(80, host="new.example.com")], 1, {"ingress/web": [LOST]}
    ),
    "an Ingress is deleted": Change(UP, [], 1, {"ingress/web": [LOST]}, gone=[ingress(80)]),
    "an Ingress is renamed": Change(UP, [ingress(80, name="new")], 0, gone=[ingress(80)]),
    "an Ingress changes its class": Change(
        [*UP, ingress(80)], [ingress(80, ingressClassName="other")], 3, {"ingress/web": [UNJUDGED]}
    ),
    "an Ingress gains a certificate": Change([*UP, ingress(80)], [SECURE], 0),
    "an Ingress loses its certificate": Change(
        [*UP, SECURE, TLS], [ingress(80)], 3, {"ingress/web": [UNJUDGED]}
    ),
    "an Ingress's certificate is deleted": Change(
        [*UP, SECURE], [], 1, {"secret/tls": ["dependency-lost"]}, gone=[TLS]
    ),
    "a route names a port that does not exist": Change(
        [*UP, route()], [route(port=81)], 1, {"httproute/main": [LOST]}
    ),
    "a route changes its host": Change(
        [*UP, route()], [route("new.example.com")], 1, {"httproute/main": [LOST]}
    ),
    "a class that an Ingress names goes": Change(
        [*UP, ingress(80, ingressClassName="web")],
        [],
        1,
        {"ingressclass/web": ["dependency-lost"]},
        gone=[built_in("IngressClass", spec={"controller": "example.com/in"})],
    ),
    "a class that its controller is told of goes": Change(
        [workload(container={"args": ["--controller-class=example.com/in"]})],
        [],
        1,
        {"ingressclass/web": ["dependency-lost"]},
        gone=[built_in("IngressClass", spec={"controller": "example.com/in"})],
    ),
    "a class that nothing names goes": Change(
        UP, [], 0, gone=[built_in("IngressClass", spec={"controller": "example.com/in"})]
    ),
    "the pods drop a label that a Service needs": Change(
        [TIERED, service(selector={"tier": "front"})], [WEB], 1, {"deployment/web": [NO_PODS]}
    ),
    "the pods drop that label, and its path is approved": Change(
        [TIERED, service(selector={"tier": "front"})],
        [WEB],
        1,
        {"deployment/web": [NO_PODS]},
        flags=(),
        approvals=[approval("deployment/web", paths=["spec.template.metadata.labels"])],
    ),
    "the pods drop a label that nothing needs": Change([TIERED, SERVICE], [WEB], 0),
    "a Service selects the primary of a roll": Change(
        [
            *running(DB, labels={"role": "primary"}),
            service(("sql", 5432, 5432), selector={"app": "web", "role": "primary"}),
        ],
        [NEW_DB],
        1,
        {"statefulset/web": ["downtime"]},
    ),
    "a Service selects one pod of a roll by its name": Change(
        [
            DB,
            service(("sql", 5432, 5432), selector={"statefulset.kubernetes.io/pod-name": "web-0"}),
        ],
        [NEW_DB],
        1,
        {"statefulset/web": ["downtime"]},
        assumable=("Service", "Pod"),
    ),
    "a Service selects a pod below the partition": Change(
        [
            DB,
            service(("sql", 5432, 5432), selector={"statefulset.kubernetes.io/pod-name": "web-0"}),
        ],
        [patched(NEW_DB, spec={"updateStrategy": {"rollingUpdate": {"partition": 1}}})],
        0,
    ),
    "a Service selects all pods of a roll": Change([DB, service(("sql", 5432, 5432))], [NEW_DB], 0),
    "a policy denies all": Change(UP, [DENY_ALL], 1, {"networkpolicy/deny": [LOST]}),
    "a policy denies all to pods with no Service": Change(
        [web()], [DENY_ALL], 3, {"networkpolicy/deny": [UNJUDGED]}
    ),
    "a policy selects no pod": Change(UP, [policy(selector={"app": "none"})], 0),
    "a policy admits every declared port": Change(UP, [policy(ingress=[allow("http", 9100)])], 0),
    "a policy admits a range": Change(
        UP, [policy(ingress=[{"ports": [{"port": 8000, "endPort": 9200}]}])], 0
    ),
    "a policy leaves out a port that no Service uses": Change(
        UP, [policy(ingress=[allow(8080)])], 3, {"networkpolicy/web": [UNJUDGED]}
    ),
    "a policy narrows who may connect": Change(
        [*UP, policy(ingress=[allow(8080)])],
        [policy(ingress=[allow(8080, peers=[pods(app="front")])])],
        3,
        {"networkpolicy/web": [UNJUDGED]},
    ),
    "a policy widens who may connect": Change(
        [
            *UP,
            policy(
                ingress=[
                    allow(
                        8080,
                        peers=[pods(app="front", tier="a"), {"ipBlock": {"cidr": "192.0.2.0/25"}}],
                    )
                ]
            ),
        ],
        [
            policy(
                ingress=[
                    allow(
                        8080, 9100, peers=[pods(app="front"), {"ipBlock": {"cidr": "192.0.2.0/24"}}]
                    )
                ]
            )
        ],
        0,
    ),
    "a second policy only allows more": Change(
        [*UP, DENY_ALL], [policy(ingress=[allow(8080, peers=[pods(app="front")])])], 0
    ),
    "the policy that admitted them is deleted": Change(
        [*UP, DENY_ALL], [], 1, {"networkpolicy/web": [LOST]}, gone=[policy(ingress=[allow(8080)])]
    ),
    "the only policy is deleted": Change(UP, [], 0, gone=[policy(ingress=[allow(8080)])]),
    "a policy narrows what pods may reach": Change(
        UP, [policy(egress=[allow(53)])], 3, {"networkpolicy/web": [UNJUDGED]}
    ),
    "a policy lets pods reach more": Change(
        [*UP, policy(egress=[allow(53)])], [policy(egress=[allow(53, 443)])], 0
    ),
    "the pods move to a port that the policy does not admit": Change(
        [WEB, service(("http", 80, "http")), policy(ingress=[allow(8080)])],
        [web(("http", 9090))],
        1,
        {"deployment/web": [LOST]},
    ),
    "a target moves to a port that the policy does not admit": Change(
        [*UP, policy(ingress=[allow(8080)])],
        [service(("http", 80, 9100))],
        1,
        {"service/web": [LOST]},
    ),
    "the pods drop the label by which a policy admits them": Change(
        [TIERED, SERVICE, DENY_ALL, policy(selector={"tier": "front"}, ingress=[allow(8080)])],
        [WEB],
        1,
        {"deployment/web": [LOST]},
    ),
    "the pods drop the label by which they are a peer": Change(
        [
            TIERED,
            SERVICE,
            policy("db", {"app": "db"}, ingress=[allow(5432, peers=[pods(tier="front")])]),
        ],
        [WEB],
        1,
        {"deployment/web": [UNJUDGED]},
    ),
    "a namespace drops the label by which it is a peer": Change(
        [
            labelled(built_in("Namespace", "other"), {"team": "a"}),
            policy(
                ingress=[allow(8080, peers=[{"namespaceSelector": {"matchLabels": {"team": "a"}}}])]
            ),
        ],
        [built_in("Namespace", "other")],
        3,
        {"namespace/other": [UNJUDGED]},
    ),
}
