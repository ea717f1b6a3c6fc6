name: gate
description: Evaluate a change to an LLM agent against the base branch, and fail unless it is shown to be safe.
branding: { icon: shield, color: gray-dark }

inputs:
  bundle:
    description: The candidate's bundle file, from the working directory.
    default: bundle.yaml
  baseline:
    description: A ref to compare with. The default is the same file on the base branch, or before the push.
    default: ""
  working-directory:
    description: The folder that holds gate.yaml.
    default: "."
  reports:
    description: The folder for junit.xml, report.md, card.html and verdict.json, from the working directory.
    default: gate-reports
  cache-key:
    description: Tells apart jobs that evaluate the same bundle, as in a matrix.
    default: default

outputs:
  verdict:
    description: pass, block or inconclusive, or error when there is no verdict.
    value: ${{ steps.evaluate.outputs.verdict }}
  exit-code:
    description: The exit code of gate evaluate.
    value: ${{ steps.evaluate.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Build gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/build.sh"

    - name: Restore the store
      id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ inputs.working-directory == '.' && '.gate' || format('{0}/.gate', inputs.working-directory) }}
        key: gate-${{ inputs.cache-key }}-${{ inputs.working-directory }}-${{ inputs.bundle }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: gate-${{ inputs.cache-key }}-${{ inputs.working-directory }}-${{ inputs.bundle }}-

    - name: Evaluate
      id: evaluate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_BUNDLE: ${{ inputs.bundle }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_BASE_COMMIT: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        GATE_BASE_BRANCH: ${{ github.event.repository.default_branch }}
        GATE_REPORTS: ${{ inputs.reports }}
      run: bash "$GITHUB_ACTION_PATH/ci/evaluate.sh"

    # A blocked run's trials are saved too. Otherwise running the job again would draw new ones, until it got lucky.
    - name: Save the store
      if: always() && steps.restore.outputs.cache-primary-key != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ inputs.working-directory == '.' && '.gate' || format('{0}/.gate', inputs.working-directory) }}
        key: ${{ steps.restore.outputs.cache-primary-key }}
