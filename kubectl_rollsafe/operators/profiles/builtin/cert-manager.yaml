apiVersion: rollsafe/v1
kind: Profile
name: cert-manager
description: cert-manager and trust-manager, which make Secrets and ConfigMaps and no lasting pods
kinds:
  Certificate.cert-manager.io: {runsPods: false}
  CertificateRequest.cert-manager.io: {runsPods: false}
  Issuer.cert-manager.io: {runsPods: false}
  ClusterIssuer.cert-manager.io: {runsPods: false}
  Order.acme.cert-manager.io: {runsPods: false}
  # A solver pod lives only until its challenge is answered.
  Challenge.acme.cert-manager.io: {runsPods: false}
  Bundle.trust.cert-manager.io: &writes-config
    runsPods: false
    inert: [metadata.labels, metadata.annotations]
  ClusterBundle.trust-manager.io: *writes-config
