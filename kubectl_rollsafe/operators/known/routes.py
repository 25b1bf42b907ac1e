"""The custom kinds that lead to a Service, and where they name it."""

from kubectl_rollsafe.kube.routes import RouteKind

_GATEWAY_ROUTES = ("HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute")

ROUTE_KINDS = (
    *(
        RouteKind.of(
            f"{kind}.gateway.networking.k8s.io",
            backends=["spec.rules[*].backendRefs[*]"],
            entrance=[
                "spec.parentRefs[*].name",
                "spec.hostnames[*]",
                "spec.rules[*].matches[*].path.value",
            ],
        )
        for kind in _GATEWAY_ROUTES
    ),
    RouteKind.of(
        "IngressRoute.traefik.io",
        backends=["spec.routes[*].services[*]"],
        entrance=["spec.entryPoints[*]", "spec.routes[*].match"],
    ),
    RouteKind.of(
        "Route.route.openshift.io",
        backends=["spec.to", "spec.alternateBackends[*]"],
        entrance=["spec.host", "spec.path"],
        port_name="spec.port.targetPort",
    ),
)
# It picks Services by their labels, and names their ports in `spec.endpoints[*].port`.
MONITOR = ("monitoring.coreos.com", "ServiceMonitor")
