name: kubectl rollsafe
description: Says which pods a change restarts, in one comment that it keeps up to date.

inputs:
  command:
    description: preview, or rehearse for an operator's release.
    default: preview
  filename:
    description: The manifests or Helm's output, as files or folders, one on each line.
  namespace:
    description: The namespace of the manifests that name none.
  fail-on:
    description: The restarts that block, of restart, avoidable and downtime.
    default: downtime
  accept:
    description: The file of approvals.
  args:
    description: Further flags, quoted as for a shell. Nothing in them is expanded or run.
  comment:
    description: false leaves the pull request without a comment.
    default: "true"
  key:
    description: Tells this check's comment from others. The default is the workflow, job and files.
  token:
    description: A token that may write to pull requests.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: The exit code of the command. Only 0 passes.
    value: ${{ steps.check.outputs.exit-code }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.report }}
  approvals:
    description: The path of the approvals under which the check would pass.
    value: ${{ steps.check.outputs.approvals }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/tools/action.py"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FILENAME: ${{ inputs.filename }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_TOKEN: ${{ inputs.token }}
