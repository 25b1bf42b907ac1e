#!/bin/sh
# Previews five real incidents from their files. Needs kubectl-rollsafe on PATH, and no cluster.
set -eu
cd "$(dirname "$0")"
surprises=0

# preview EXPECTED-EXIT-CODE FOLDER LIVE DESIRED TITLE
preview() {
  printf '\n=== %s\n' "$5"
  printf '$ cd examples/%s\n$ kubectl rollsafe preview --live %s -f %s\n\n' "$2" "$3" "$4"
  code=0
  (cd "$2" && kubectl-rollsafe preview --live "$3" -f "$4") || code=$?
  if [ "$code" = "$1" ]; then
    echo "Exit code $code, as expected."
  else
    echo "Exit code $code, but $1 was expected."
    surprises=$((surprises + 1))
  fi
}

preview 1 vector-volume-order live.yaml desired-broken.yaml \
  "vector-operator: a release lists the same volumes in another order"
preview 0 vector-volume-order live.yaml desired-fixed.yaml \
  "vector-operator: the fix"
preview 1 kubeblocks-legacy-sidecar live.yaml desired-broken.yaml \
  "KubeBlocks: the new controller drops a legacy sidecar"
preview 1 ydb-missing-hosts live.yaml desired-broken.yaml \
  "YDB: a section vanishes from the config"
preview 1 openstack-spec-hash live-no-hash.yaml desired.yaml \
  "OpenStack: the new version expects a hash that the old one never stored"
preview 1 koperator-affinity-loop live.yaml desired.yaml \
  "Koperator: admission edits brokers, and the operator deletes them"

if [ "$surprises" != 0 ]; then
  echo "$surprises previews gave an unexpected exit code." >&2
  exit 1
fi
