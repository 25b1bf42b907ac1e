# shellcheck shell=bash disable=SC2034
# Settings for runbook.sh. Copy this file, and replace every value with your own.

# The operator's own namespace, for manifests that name none.
NAMESPACE=operators
# Snapshots, reports and the undo file go here. Use a new folder for each upgrade.
WORK=upgrade-operator
# A built-in profile's name or a file. Empty: detect it.
PROFILE=
# Approved restarts; see docs/approvals.md. Empty: none.
ACCEPT=
# How many resources roll at a time.
WAVE_SIZE=1
# How long each wave, and the last verify, keep looking for a restart loop.
WATCH=2m

# Kubeconfig contexts whose users have the roles in examples/rbac.
READ_CONTEXT=example-read
# Empty: the gate does without other parties' admission webhooks.
DRY_RUN_CONTEXT=
# Empty: never backfill.
BACKFILL_CONTEXT=
# Your own rights: to hold and release the resources, and to install.
ADMIN_CONTEXT=example-admin

# Flags for `kubectl rollsafe rehearse`: each release as it ships.
REHEARSE_NEW=(--download -f new/operator.yaml)
REHEARSE_OLD=(--download -f old/operator.yaml)

# Each installs just what was rehearsed, with your own tools, and waits until it runs.
install_new_version() {
  apply_release new/operator.yaml
}

install_old_version() {
  apply_release old/operator.yaml
}

apply_release() {
  kubectl --context "$ADMIN_CONTEXT" --namespace "$NAMESPACE" apply -f "$1"
  kubectl --context "$ADMIN_CONTEXT" --namespace "$NAMESPACE" rollout status deployment/operator
}
