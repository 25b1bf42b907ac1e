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
# How long verify keeps looking for a restart loop.
WATCH=2m

# Kubeconfig contexts whose users have the roles in examples/rbac.
READ_CONTEXT=example-read
# Empty: the gate does without other parties' admission webhooks.
DRY_RUN_CONTEXT=
# Empty: never backfill.
BACKFILL_CONTEXT=

# Flags for `kubectl rollsafe rehearse`: each release as it ships.
REHEARSE_NEW=(--download -f new/operator.yaml)
REHEARSE_OLD=(--download -f old/operator.yaml)

# The rest changes the cluster, with your own rights and tools.
admin() {
  kubectl --context example-admin --namespace "$NAMESPACE" "$@"
}

pause_operator() {
  admin scale deployment/operator --replicas=0
  admin wait pod --selector app=operator --for=delete --timeout=2m
}

# Install just what was rehearsed.
install_new_version() {
  admin apply -f new/operator.yaml
}

install_old_version() {
  admin apply -f old/operator.yaml
}

resume_operator() {
  admin scale deployment/operator --replicas=1
  admin rollout status deployment/operator --timeout=5m
}
