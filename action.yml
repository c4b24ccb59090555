name: benchgate
description: Stores benchmark results, and blocks pull requests that are slower.
branding:
  icon: activity
  color: green

inputs:
  run:
    description: The shell command that runs the benchmarks. It is run again to confirm a suspect.
  results:
    description: >-
      Result files, folders or globs, one on each line. With `run`, what the command writes; the default
      is what it prints.
  from-bundle:
    description: In a workflow_run job, `true` to submit and check what a fork's job measured.
    default: "false"
  acknowledge:
    description: In an issue_comment or pull_request_target job, `true` to answer a maintainer's request.
    default: "false"
  check:
    description: "`false` stores without checking, for shard jobs. With no `run` or `results`, the step only checks."
    default: "true"
  submit-options:
    description: More options for storing, split at spaces, such as `--suite api --shard 1/4`.
  check-options:
    description: More options for the check, split at spaces, such as `--wait 600`.
  server:
    description: HOST:PORT of a benchgate server. Without one, the store is kept in the Actions cache.
  name:
    description: Names the commit status, the comment and the cached store.
    default: benchgate
  comment:
    description: When to start a comment, `changes`, `always` or `never`.
    default: changes
  token:
    description: The token for the status and the comment.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        # The benchmarks keep the Python that the job set up.
        update-environment: false

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ (inputs.server != '' || inputs.acknowledge == 'true') && 'packaging/client' || '.' }}
      run: |
        environment=$(mktemp -d "$RUNNER_TEMP/benchgate-XXXXXX")
        cd "$GITHUB_ACTION_PATH"
        "$PYTHON" -m venv "$environment"
        "$environment/bin/pip" install --quiet --constraint requirements.lock "./$SOURCE"
        echo "command=$environment/bin/benchgate" >> "$GITHUB_OUTPUT"

    - id: restore
      if: inputs.server == '' && inputs.acknowledge != 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/benchgate-data/${{ inputs.name }}
        key: benchgate/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: benchgate/${{ inputs.name }}/

    # Outside the checkout, since a stranger chose what the artifacts hold.
    - id: download
      if: inputs.from-bundle == 'true'
      uses: actions/download-artifact@v4
      with:
        pattern: benchgate-bundles-${{ inputs.name }}--*
        path: ${{ runner.temp }}/benchgate-bundles
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}

    # Inputs reach the script as variables, so none can add to it.
    - id: benchgate
      shell: bash
      env:
        COMMAND: ${{ steps.install.outputs.command }}
        RUN: ${{ inputs.run }}
        RESULTS: ${{ inputs.results }}
        FROM_BUNDLE: ${{ inputs.from-bundle }}
        ACKNOWLEDGE: ${{ inputs.acknowledge }}
        CHECK: ${{ inputs.check }}
        SUBMIT_OPTIONS: ${{ inputs.submit-options }}
        CHECK_OPTIONS: ${{ inputs.check-options }}
        NEEDS_BUNDLE: >-
          ${{ github.event_name == 'pull_request' &&
          (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
        BENCHGATE_SERVER: ${{ inputs.server }}
        BENCHGATE_DATA: ${{ runner.temp }}/benchgate-data/${{ inputs.name }}
        BENCHGATE_CHECK_NAME: ${{ inputs.name }}
        BENCHGATE_COMMENT: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -r -a submit_options <<< "${SUBMIT_OPTIONS//$'\n'/ }"
        read -r -a check_options <<< "${CHECK_OPTIONS//$'\n'/ }"
        files=() outputs=()
        while read -r line; do
          if [[ -n $line ]]; then files+=("$line") outputs+=("--output=$line"); fi
        done <<< "$RESULTS"
        if [[ $NEEDS_BUNDLE == true && -n $RUN$RESULTS ]]; then
          bundles=$(mktemp -d "$RUNNER_TEMP/bundles-XXXXXX")
          submit_options+=(--bundle "$bundles")
          printf 'bundles=%s\nsuffix=%s\n' "$bundles" "${bundles##*-}" >> "$GITHUB_OUTPUT"
        fi

        if [[ $ACKNOWLEDGE == true ]]; then
          exec "$COMMAND" ack --from-github
        elif [[ $FROM_BUNDLE == true ]]; then
          # The log will show names that a stranger chose, which the runner must not take for commands.
          resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          "$COMMAND" check --from-bundle "$RUNNER_TEMP/benchgate-bundles" "${check_options[@]}"
          exit
        elif [[ -n $RUN ]]; then
          if [[ $CHECK == false ]]; then check_options=(--no-check); fi
          exec "$COMMAND" run "${outputs[@]}" "${submit_options[@]}" "${check_options[@]}" \
            -- bash -eo pipefail -c "$RUN"
        elif [[ -n $RESULTS ]]; then
          "$COMMAND" submit "${submit_options[@]}" -- "${files[@]}"
        fi
        if [[ $CHECK != false ]]; then "$COMMAND" check "${check_options[@]}"; fi

    # A red run on main is history too. Other events run on the default branch without measuring it.
    - id: save
      if: >-
        always() && steps.restore.outcome == 'success' &&
        contains(fromJSON('["push", "schedule", "workflow_dispatch"]'), github.event_name) &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/benchgate-data/${{ inputs.name }}
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - id: upload
      if: always() && steps.benchgate.outputs.bundles != ''
      uses: actions/upload-artifact@v4
      with:
        name: benchgate-bundles-${{ inputs.name }}--${{ steps.benchgate.outputs.suffix }}
        path: ${{ steps.benchgate.outputs.bundles }}
        retention-days: 7
