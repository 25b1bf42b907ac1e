#!/usr/bin/env bash
# Upgrades an operator as docs/runbook.md describes, and stops at the first step that fails.
#
#   runbook.sh SETTINGS            every step up to verify
#   runbook.sh SETTINGS STEP...    only these steps
#
# SETTINGS is your copy of runbook-settings.sh.
set -euo pipefail

STEPS=(snapshot inspect rehearse gate backfill pause upgrade verify)
STEPS+=(waves rehearse_rollback rollback undo_backfill)

stop() {
  echo "runbook: $2" >&2
  exit "$1"
}

# rollsafe CONTEXT COMMAND ARGUMENT...
rollsafe() {
  local context=$1 command=$2
  shift 2
  # An operator serves every namespace, and a release's rehearsal covers them all.
  local scope=(--all-namespaces)
  [ "$command" != rehearse ] || scope=(--namespace "$NAMESPACE")
  kubectl rollsafe "$command" --context "$context" "${scope[@]}" "$@"
}

# The same, for a command that takes the operator's profile.
profiled() {
  local context=$1 command=$2
  shift 2
  rollsafe "$context" "$command" ${PROFILE:+--profile "$PROFILE"} "$@"
}

# Exit codes 1 and 3 are answers, to be left in $answer. Any other means that there is none.
answered() {
  answer=0
  "$@" || answer=$?
  case $answer in 0 | 1 | 3) ;; *) exit "$answer" ;; esac
}

plan() {
  [ -e "$WORK/plan.sh" ] || stop 2 "the rehearsal wrote no plan; its report says why"
  PLAN_CONTEXT=$ADMIN_CONTEXT PLAN_WATCH=$WATCH "$WORK/plan.sh" "$1"
}

step_snapshot() {
  [ ! -e "$WORK/upgraded" ] || stop 2 "$WORK holds the record of an upgrade; choose another WORK"
  rm -f "$WORK/gate-passed"
  rollsafe "$READ_CONTEXT" snapshot --to "$WORK/before.json"
}

step_inspect() {
  answered profiled "$READ_CONTEXT" inspect
}

step_rehearse() {
  [ ! -e "$WORK/plan.sh.state/held" ] || stop 2 "resources are held; go on, or take the step rollback"
  rm -f "$WORK"/{gate-passed,rehearsal.code,rehearsal.json,renders.yaml,plan.sh}
  answered profiled "$READ_CONTEXT" rehearse ${ACCEPT:+--accept "$ACCEPT"} \
    --save-report "$WORK/rehearsal.json" --save-desired "$WORK/renders.yaml" \
    --save-plan "$WORK/plan.sh" --wave-size "${WAVE_SIZE:-1}" "${REHEARSE_NEW[@]}"
  echo "$answer" >"$WORK/rehearsal.code"
}

step_gate() {
  rm -f "$WORK/gate-passed"
  [ -e "$WORK/rehearsal.code" ] || stop 2 "there is no rehearsal to judge; run the step rehearse"
  answer=$(cat "$WORK/rehearsal.code")
  [ "$answer" = 0 ] || stop "$answer" "the rehearsal did not pass the gate"
  if [ -n "${DRY_RUN_CONTEXT:-}" ]; then
    # A rehearsal has only the release's own webhooks, and this has everyone else's.
    answered profiled "$DRY_RUN_CONTEXT" preview ${ACCEPT:+--accept "$ACCEPT"} \
      --dry-run server -f "$WORK/renders.yaml"
    [ "$answer" = 0 ] || stop "$answer" "the server dry-run did not pass the gate"
  fi
  touch "$WORK/gate-passed"
  echo "The gate is passed."
}

step_backfill() {
  [ -n "${BACKFILL_CONTEXT:-}" ] || stop 2 "backfill writes to the cluster: set BACKFILL_CONTEXT"
  # What it refuses to store stays a restart, which the gate then meets again.
  answered profiled "$BACKFILL_CONTEXT" backfill -f "$WORK/renders.yaml" \
    --apply --undo-file "$WORK/undo.json"
}

step_pause() {
  [ -e "$WORK/gate-passed" ] || stop 2 "the gate has not been passed"
  plan hold
}

step_upgrade() {
  [ -e "$WORK/plan.sh.state/held" ] || stop 2 "nothing is held; run the step pause"
  touch "$WORK/upgraded"
  install_new_version
  step_waves
}

# By itself, this goes on after an interruption or a surprise.
step_waves() {
  plan waves
}

step_verify() {
  answered profiled "$READ_CONTEXT" verify "$WORK/before.json" ${ACCEPT:+--accept "$ACCEPT"} \
    --expect "$WORK/rehearsal.json" --watch "$WATCH"
  [ "$answer" = 0 ] || stop "$answer" "verify did not pass; the way back is rehearse_rollback"
}

step_rehearse_rollback() {
  answered profiled "$READ_CONTEXT" rehearse "${REHEARSE_OLD[@]}"
}

step_rollback() {
  # Only the closing report needs it, and a failing cluster must not hold up its own rollback.
  rm -f "$WORK/before-rollback.json"
  rollsafe "$READ_CONTEXT" snapshot --to "$WORK/before-rollback.json" || true
  install_old_version
  # Only now, so that the new version never gets to a resource that is still held.
  [ ! -e "$WORK/plan.sh" ] || plan release-all
  answered profiled "$READ_CONTEXT" verify "$WORK/before-rollback.json" --watch "$WATCH"
}

# Not part of a rollback: an old version that reads these records would restart pods without them.
step_undo_backfill() {
  rollsafe "$BACKFILL_CONTEXT" backfill --undo "$WORK/undo.json" --apply
}

run() {
  for step in "$@"; do
    printf '\n=== %s\n' "$step"
    "step_$step"
  done
}

[ -f "${1:-}" ] || stop 2 "usage: runbook.sh SETTINGS [STEP...]; the steps are: ${STEPS[*]}"
# shellcheck source=runbook-settings.sh
source "$(dirname "$1")/$(basename "$1")"
shift
: "${NAMESPACE:?}" "${READ_CONTEXT:?}" "${ADMIN_CONTEXT:?}" "${WORK:?}" "${WATCH:?}"
for step in "$@"; do
  [ "$(type -t "step_$step")" ] || stop 2 "$step is not one of: ${STEPS[*]}"
done
mkdir -p "$WORK"

if [ $# != 0 ]; then
  run "$@"
  exit
fi
run snapshot inspect rehearse
if [ -n "${BACKFILL_CONTEXT:-}" ] && grep -q '"reason": "record-missing"' "$WORK/rehearsal.json"; then
  run backfill snapshot rehearse
fi
run gate pause upgrade verify
