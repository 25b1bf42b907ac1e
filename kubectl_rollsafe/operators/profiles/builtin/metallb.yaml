apiVersion: rollsafe/v1
kind: Profile
name: metallb
description: MetalLB, whose resources configure its own speakers and make no pods
kinds:
  # Another spec can take an address or a route from a Service, so only these paths are inert.
  IPAddressPool.metallb.io: &no-pods
    runsPods: false
    inert: [metadata.labels, metadata.annotations]
  L2Advertisement.metallb.io: *no-pods
  BGPAdvertisement.metallb.io: *no-pods
  BGPPeer.metallb.io: *no-pods
  BFDProfile.metallb.io: *no-pods
  Community.metallb.io: *no-pods
  ServiceL2Status.metallb.io: *no-pods
  ServiceBGPStatus.metallb.io: *no-pods
  ConfigurationState.metallb.io: *no-pods
  FRRConfiguration.frrk8s.metallb.io: *no-pods
  FRRNodeState.frrk8s.metallb.io: *no-pods
  FRRK8sConfiguration.frrk8s.metallb.io: *no-pods
  BGPSessionState.frrk8s.metallb.io: *no-pods
