#!/bin/sh
# Helm tells a post-renderer neither its namespace nor its context. A guess could compare the
# chart with another cluster, so both must be named.
set -eu

if [ $# -lt 2 ]; then
  echo "usage: --post-renderer-args NAMESPACE --post-renderer-args CONTEXT [more flags]" >&2
  exit 2
fi
namespace=$1
context=$2
shift 2

exec kubectl-rollsafe stabilize -f - --namespace "$namespace" --context "$context" "$@"
