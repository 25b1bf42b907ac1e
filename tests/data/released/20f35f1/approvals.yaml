apiVersion: rollsafe/v1
kind: Acceptance
items:
  - object: Deployment.apps/w*
    namespace: shop
    paths: [spec.template.spec.volumes]
    outcomes: [restart, deferred, loop, rejected]
    findings: [container-restart]
    reason: Stateless
