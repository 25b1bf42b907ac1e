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
holds:
  OpenTelemetryCollector.opentelemetry.io: {spec: {managementState: unmanaged}}
  TargetAllocator.opentelemetry.io: {spec: {managementState: unmanaged}}
pins:
  --collector-image: .*/opentelemetry-collector[-a-z0-9]*[:@].*
  --target-allocator-image: .*/target-allocator[:@].*
  --operator-opamp-bridge-image: .*/operator-opamp-bridge[:@].*

# It hashes config into the template, and leaves the roll to Kubernetes.
restartsBy: template
