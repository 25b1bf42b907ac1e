apiVersion: rollsafe/v1
kind: Profile
name: no-pods
description: Common kinds that configure something that already runs, and have no pods of their own
kinds:
  ServiceMonitor.monitoring.coreos.com: {runsPods: false}
  PodMonitor.monitoring.coreos.com: {runsPods: false}
  Probe.monitoring.coreos.com: {runsPods: false}
  ScrapeConfig.monitoring.coreos.com: {runsPods: false}
  PrometheusRule.monitoring.coreos.com: {runsPods: false}
  AlertmanagerConfig.monitoring.coreos.com: {runsPods: false}
  VMServiceScrape.operator.victoriametrics.com: {runsPods: false}
  VMPodScrape.operator.victoriametrics.com: {runsPods: false}
  VMRule.operator.victoriametrics.com: {runsPods: false}
  Certificate.cert-manager.io: {runsPods: false}
  Issuer.cert-manager.io: {runsPods: false}
  ClusterIssuer.cert-manager.io: {runsPods: false}
  HTTPRoute.gateway.networking.k8s.io: {runsPods: false}
  GRPCRoute.gateway.networking.k8s.io: {runsPods: false}
  TCPRoute.gateway.networking.k8s.io: {runsPods: false}
  TLSRoute.gateway.networking.k8s.io: {runsPods: false}
  UDPRoute.gateway.networking.k8s.io: {runsPods: false}
  ReferenceGrant.gateway.networking.k8s.io: {runsPods: false}
  BackendTLSPolicy.gateway.networking.k8s.io: {runsPods: false}
  VirtualService.networking.istio.io: {runsPods: false}
  DestinationRule.networking.istio.io: {runsPods: false}
  ServiceEntry.networking.istio.io: {runsPods: false}
  IngressRoute.traefik.io: {runsPods: false}
  Middleware.traefik.io: {runsPods: false}
  Route.route.openshift.io: {runsPods: false}
