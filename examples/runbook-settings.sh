# shellcheck shell=bash disable=SC2034
# Settings for runbook.sh. Copy this file, and replace every value with your own.

NAMESPACE=logging
# Snapshots, reports and the undo file go here. Use a new folder for each upgrade.
WORK=upgrade-logging
# A built-in profile's name or a file. Empty: detect it.
PROFILE=
# Approved restarts; see docs/reports.md. Empty: none.
ACCEPT=
# How long verify keeps looking for a restart loop.
WATCH=2m

# Kubeconfig contexts whose users have the roles in examples/rbac.
READ_CONTEXT=example-read
# Empty: the gate does without the cluster's admission webhooks.
DRY_RUN_CONTEXT=
# Empty: never backfill.
BACKFILL_CONTEXT=

# Flags for `kubectl rollsafe rehearse`, then -- and the operator's command line.
REHEARSE_NEW=(--download --crds new/crds --env-from operators/deploy/operator -- new/manager)
REHEARSE_OLD=(--download --crds old/crds --env-from operators/deploy/operator -- old/manager)

# The rest changes the cluster, with your own rights and tools.
admin() {
  kubectl --context example-admin --namespace operators "$@"
}

pause_operator() {
  admin scale deployment/operator --replicas=0
  admin wait pod --selector app=operator --for=delete --timeout=2m
}

install_new_version() {
  admin apply --server-side -f new/crds
  admin set image deployment/operator manager=registry.example.com/operator:2
}

install_old_version() {
  admin set image deployment/operator manager=registry.example.com/operator:1
}

resume_operator() {
  admin scale deployment/operator --replicas=1
  admin rollout status deployment/operator --timeout=5m
}
