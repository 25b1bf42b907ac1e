#!/bin/sh
set -eu

# Helm does not show what a post-renderer says on stderr, not even why it failed.
if [ -n "${ROLLSAFE_LOG:-}" ]; then
  exec 2>>"$ROLLSAFE_LOG"
elif (: >/dev/tty) 2>/dev/null; then
  exec 2>/dev/tty
fi

# Helm passes on neither its namespace nor its context. A guess could compare the chart with
# another cluster, so both must be named.
if [ $# -lt 2 ]; then
  echo "usage: --post-renderer-args NAMESPACE --post-renderer-args CONTEXT [more flags]" >&2
  exit 2
fi
namespace=$1
context=$2
shift 2

kubectl-rollsafe stabilize -f - --namespace "$namespace" --context "$context" "$@"
# Helm 4 takes an empty answer for a failure, even from a chart that renders nothing.
echo "# Stabilized by kubectl rollsafe."
