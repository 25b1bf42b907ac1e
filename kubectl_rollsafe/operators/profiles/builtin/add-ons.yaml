apiVersion: rollsafe/v1
kind: Profile
name: add-ons
description: Add-ons that act outside the cluster, or only decide on requests, and make no pods
kinds:
  # What another spec does is not known, so only these paths are inert.
  DNSEndpoint.externaldns.k8s.io: &no-pods
    runsPods: false
    inert: [metadata.labels, metadata.annotations]
  TargetGroupBinding.elbv2.k8s.aws: *no-pods
  IngressClassParams.elbv2.k8s.aws: *no-pods
  SecretProviderClass.secrets-store.csi.x-k8s.io: *no-pods
  SecretProviderClassPodStatus.secrets-store.csi.x-k8s.io: *no-pods
  ScaledObject.keda.sh: *no-pods
  TriggerAuthentication.keda.sh: *no-pods
  ClusterTriggerAuthentication.keda.sh: *no-pods
  PolicyReport.wgpolicyk8s.io: *no-pods
  ClusterPolicyReport.wgpolicyk8s.io: *no-pods
  VolumeSnapshotClass.snapshot.storage.k8s.io: *no-pods
  IngressRouteTCP.traefik.io: *no-pods
  IngressRouteUDP.traefik.io: *no-pods
  MiddlewareTCP.traefik.io: *no-pods
  ServersTransport.traefik.io: *no-pods
  ServersTransportTCP.traefik.io: *no-pods
  TLSOption.traefik.io: *no-pods
  TLSStore.traefik.io: *no-pods
  TraefikService.traefik.io: *no-pods
