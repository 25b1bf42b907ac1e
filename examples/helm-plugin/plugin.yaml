apiVersion: v1
type: postrenderer/v1
name: rollsafe-stabilize
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/stabilize.sh
