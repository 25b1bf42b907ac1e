apiVersion: rollsafe/v1
kind: Profile
name: external-secrets
description: external-secrets and sealed-secrets, which make Secrets and no pods
kinds:
  # Another spec can change a Secret that pods read, so only these paths are inert.
  ExternalSecret.external-secrets.io: &no-pods
    runsPods: false
    inert: [metadata.labels, metadata.annotations, spec.refreshInterval]
  ClusterExternalSecret.external-secrets.io: *no-pods
  SecretStore.external-secrets.io: *no-pods
  ClusterSecretStore.external-secrets.io: *no-pods
  PushSecret.external-secrets.io: *no-pods
  ClusterPushSecret.external-secrets.io: *no-pods
  ACRAccessToken.generators.external-secrets.io: *no-pods
  CloudsmithAccessToken.generators.external-secrets.io: *no-pods
  ClusterGenerator.generators.external-secrets.io: *no-pods
  ECRAuthorizationToken.generators.external-secrets.io: *no-pods
  Fake.generators.external-secrets.io: *no-pods
  GCRAccessToken.generators.external-secrets.io: *no-pods
  GeneratorState.generators.external-secrets.io: *no-pods
  GithubAccessToken.generators.external-secrets.io: *no-pods
  Grafana.generators.external-secrets.io: *no-pods
  MFA.generators.external-secrets.io: *no-pods
  Password.generators.external-secrets.io: *no-pods
  QuayAccessToken.generators.external-secrets.io: *no-pods
  SSHKey.generators.external-secrets.io: *no-pods
  STSSessionToken.generators.external-secrets.io: *no-pods
  UUID.generators.external-secrets.io: *no-pods
  VaultDynamicSecret.generators.external-secrets.io: *no-pods
  Webhook.generators.external-secrets.io: *no-pods
  SealedSecret.bitnami.com: *no-pods
