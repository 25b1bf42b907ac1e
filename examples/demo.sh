#!/bin/sh
# Previews five real incidents from their files, and rehearses the upgrade of an example operator.
# Needs kubectl-rollsafe and python3 on PATH, and no cluster.
set -eu
cd "$(dirname "$0")"
surprises=0

# run FOLDER ARGUMENT...: shows the command, runs it, and leaves its exit code in $code.
run() {
  folder=$1
  shift
  printf '$ cd examples/%s\n$ kubectl rollsafe %s\n\n' "$folder" "$*"
  code=0
  (cd "$folder" && kubectl-rollsafe "$@") || code=$?
}

expect() {
  if [ "$code" = "$1" ]; then
    echo "Exit code $code, as expected."
  else
    echo "Exit code $code, but $1 was expected."
    surprises=$((surprises + 1))
  fi
}

# preview EXPECTED-EXIT-CODE FOLDER LIVE DESIRED TITLE
preview() {
  printf '\n=== %s\n' "$5"
  run "$2" preview --live "$3" -f "$4"
  expect "$1"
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

printf '\n=== An example operator: its new release is run on a copy of a cluster\n'
code=2
if walkthrough/build_images.py; then
  run walkthrough rehearse -f release-1.1.0.yaml --live cluster.json \
    --image registry.example/db-operator=images.tar --download --settle 3s
fi
if [ "$code" = 2 ]; then
  echo "The rehearsal could not run here, for the reason above. It needs Linux with unprivileged"
  echo "user namespaces, and conda-forge for its first run. docs/walkthrough.md shows its output."
else
  expect 1
  echo "docs/walkthrough.md explains this report, and goes on to the release that passes."
fi

if [ "$surprises" != 0 ]; then
  echo "Commands with an unexpected exit code: $surprises." >&2
  exit 1
fi
