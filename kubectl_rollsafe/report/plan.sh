#!/usr/bin/env bash
# Upgrades an operator in waves. `kubectl rollsafe rehearse` wrote this, and proved its holds.
#
#   SCRIPT              go on from where it stopped: `hold` at first, and then `waves`
#   SCRIPT hold         take a snapshot, and hold each resource. Then upgrade the operator yourself.
#   SCRIPT waves        release the resources, a wave at a time, and stop at the first surprise
#   SCRIPT status       show which waves are done
#   SCRIPT skip         take the wave at which it stopped as done
#   SCRIPT release-all  release every hold at once, whatever follows
#
# A held resource may get no failover, so do not leave one held for long.
# It exits with 1 for a surprise, 2 if it could not run, and 3 for a wave that did not finish.
set -euo pipefail

# The rehearsal's findings go here.

CONTEXT=${PLAN_CONTEXT:-$CONTEXT}
# Snapshots, and a mark for each finished step.
STATE=${PLAN_STATE:-$0.state}
# How long a wave may take until its pods are ready, and how long it is watched after that.
WAIT=${PLAN_WAIT:-30m}
WATCH=${PLAN_WATCH:-30s}

stop() {
  printf 'plan: %s\n' "$2" >&2
  exit "$1"
}

kube() { kubectl --context="$CONTEXT" "$@"; }

rollsafe() { kubectl rollsafe "$@" --context="$CONTEXT"; }

warn() { printf 'Warning: %s\n' "$1" >&2; }

# Under a manager of its own, since some GitOps tools undo whatever kubectl's have written.
patch() {
  # A resource that was deleted since the rehearsal needs neither a hold nor a release.
  local found
  found=$(kube get "$2" --namespace="$1" --ignore-not-found --output=name) || return 2
  if [[ $found ]]; then
    kube patch "$2" --namespace="$1" --type=merge --field-manager=rollsafe-plan --patch="$3" ||
      return 2
  else
    warn "$2 in $1 is gone"
  fi
}

hold_resource() { patch "$2" "$3" "$4"; }

# The first word is a wave, or `all`.
release_resource() { [[ $1 != all && $1 != "$2" ]] || patch "$3" "$4" "$6"; }

release_or_go_on() { release_resource all "$@" || failed=yes; }

show_resource() { [[ $1 != "$2" ]] || printf '  %s in %s\n' "$4" "$3"; }

require_cluster() {
  [[ $CONTEXT ]] || stop 2 "the rehearsal read a file that names no context; set PLAN_CONTEXT"
  [[ $CLUSTER_UID ]] || return 0
  local uid
  uid=$(kube get namespace kube-system --output='jsonpath={.metadata.uid}') || exit 2
  [[ $uid == "$CLUSTER_UID" ]] || stop 2 "context $CONTEXT is not the cluster that was rehearsed"
}

# The marks of another plan must never pass for this one's.
require_own_state() {
  [[ -e $STATE/plan.sh ]] && ! grep -qx "ID=$ID" "$STATE/plan.sh" || return 0
  [[ -e $STATE/finished ]] || stop 2 "$STATE is of another plan, which may still hold resources.
Finish or release that one first: PLAN_STATE=$STATE $STATE/plan.sh"
  forget
}

forget() { rm -f "$STATE"/{plan.sh,held,begun,finished} "$STATE"/{done,before,expected}-*; }

require_rehearsed() {
  local names name
  names=$(kube get "$1" --all-namespaces \
    --output='jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {end}') || exit 2
  for name in $names; do
    [[ " $2 " == *" $name "* ]] || stop 2 "$1 $name is newer than this plan; rehearse again"
  done
}

require_upgrade() {
  local images
  images=$(kube get "$2" --namespace="$1" --ignore-not-found \
    --output='jsonpath={.spec.template.spec.containers[*].image}') || exit 2
  [[ $images == "$3" ]] || stop 2 "$2 does not run $3 yet; upgrade it, and run this again"
}

# A wave that was interrupted keeps the snapshot from before it began.
snapshot() {
  [[ -e $STATE/before-$1.json ]] || rollsafe snapshot --all-namespaces --to="$STATE/before-$1.json"
}

# In any wave but its own, an object has to stay as it is.
print_prediction() {
  local outcome='"outcome":"none"'
  [[ $2 != "$1" && $2 != any ]] || outcome=$4
  printf '%s\n{%s,%s}' "$comma" "$3" "$outcome"
  comma=,
}

verify() {
  local comma='' answer=0
  {
    printf '{"apiVersion":"rollsafe/v1","kind":"Rehearsal","items":['
    each_prediction print_prediction "$1"
    printf ']}\n'
  } >"$STATE/expected-$1.json"
  rollsafe verify "$STATE/before-$1.json" --expect="$STATE/expected-$1.json" --planned \
    --wait="$WAIT" --watch="$WATCH" || answer=$?
  [[ $answer == 0 ]] || stop "$answer" "stopped in wave $1, and later waves are still held.
Run this again to check it once more, or \`skip\` to take it as done."
}

next_wave() {
  local wave=0
  while [[ -e $STATE/done-$wave ]]; do wave=$((wave + 1)); done
  echo "$wave"
}

step_hold() {
  [[ ! -e $STATE/finished ]] || stop 2 "this plan has run to its end; to start over, remove $STATE"
  [[ ! -e $STATE/begun ]] || stop 2 "the waves have begun; go on with them, or release-all"
  each_kind require_rehearsed
  each_warning warn
  [[ -e $STATE/plan.sh ]] || cp "$0" "$STATE/plan.sh"
  snapshot 0
  each_resource hold_resource
  touch "$STATE/held"
  echo "Now upgrade the operator to the release that you rehearsed, and then run this again."
}

step_waves() {
  [[ -e $STATE/held ]] || stop 2 "nothing is held; run the step hold before you upgrade"
  each_operator require_upgrade
  touch "$STATE/begun"
  local wave
  for ((wave = $(next_wave); wave <= WAVES; wave++)); do
    if ((wave)); then echo "=== wave $wave of $WAVES"; else echo "=== the upgrade itself"; fi
    snapshot "$wave"
    each_resource release_resource "$wave"
    verify "$wave"
    touch "$STATE/done-$wave"
  done
  touch "$STATE/finished"
  rm "$STATE/held"
  echo "Every wave is done, and nothing is held."
}

step_skip() {
  local wave
  wave=$(next_wave)
  [[ -e $STATE/held && -e $STATE/begun && -e $STATE/before-$wave.json ]] || stop 2 "no wave is under way"
  each_resource release_resource "$wave"
  touch "$STATE/done-$wave"
  echo "Wave $wave counts as done. Run this again to go on."
}

step_status() {
  local wave state
  for ((wave = 0; wave <= WAVES; wave++)); do
    state="to do"
    [[ ! -e $STATE/begun || ! -e $STATE/before-$wave.json ]] || state="under way"
    [[ ! -e $STATE/done-$wave ]] || state="done"
    if ((wave)); then echo "Wave $wave: $state"; else echo "The upgrade itself: $state"; fi
    each_resource show_resource "$wave"
  done
}

step_release_all() {
  local failed=''
  rm -f "$STATE/held"
  each_resource release_or_go_on
  [[ ! $failed ]] || stop 2 "some resources may still be held; see the errors above"
  forget
  echo "Nothing is held."
}

require_own_state
step=${1:-hold}
[[ $# != 0 || ! -e $STATE/held ]] || step=waves
case $step in
status) step_status ;;
hold | waves | skip | release-all)
  require_cluster
  mkdir -p "$STATE"
  "step_${step/-/_}"
  ;;
*) stop 2 "$step is no step; the steps are hold, waves, status, skip and release-all" ;;
esac
