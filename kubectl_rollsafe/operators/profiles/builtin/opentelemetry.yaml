apiVersion: rollsafe/v1
kind: Profile
name: opentelemetry
description: open-telemetry/opentelemetry-operator, v0.158.0
match:
  - kind: OpenTelemetryCollector.opentelemetry.io
  - owner: OpenTelemetryCollector.opentelemetry.io
  - kind: TargetAllocator.opentelemetry.io
  - owner: TargetAllocator.opentelemetry.io
  - kind: OpAMPBridge.opentelemetry.io
  - owner: OpAMPBridge.opentelemetry.io
pause:
  OpenTelemetryCollector.opentelemetry.io: >-
    kubectl -n {namespace} patch opentelemetrycollectors.opentelemetry.io {name}
    --type=merge -p '{"spec":{"managementState":"unmanaged"}}'

# It hashes config into the template, and leaves the roll to Kubernetes.
restartsBy: template
