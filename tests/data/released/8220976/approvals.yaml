apiVersion: rollsafe/v1
kind: Acceptance
items:
  - object: sts/orders
    namespace: shop
    paths: ["spec.template.spec.containers[*].env"]
  - object: deployment/db-operator
    namespace: operators
    context: prod-*
    outcomes: [unknown]
    reason: Rehearsed on staging
