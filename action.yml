name: benchgate
description: Stores benchmark results, and blocks pull requests that are slower.
branding:
  icon: activity
  color: green

inputs:
  run:
    description: The shell command that runs the benchmarks. Those in doubt are measured again.
  results:
    description: >-
      Result files, folders or globs, one on each line. With `run`, what the command writes; the default
      is what it prints.
  working-directory:
    description: The folder in which the command runs and the results lie.
    default: .
  from-bundle:
    description: In a workflow_run job, `true` to submit and check what a fork's job measured.
    default: "false"
  acknowledge:
    description: In an issue_comment or pull_request_target job, `true` to answer a maintainer's request.
    default: "false"
  check:
    description: "`false` stores without checking, for the jobs of suites or shards. With no `run` or `results`, the step only checks."
    default: "true"
  submit-options:
    description: >-
      More options for measuring and storing, split at spaces, such as `--suite api --shard 1/4`. With no `run`
      or `results`, `--empty --suite api` says that the suite had nothing to measure.
  check-options:
    description: More options for the check, split at spaces, such as `--wait 600`.
  server:
    description: HOST:PORT of a benchgate server. Without one, the store is kept in the Actions cache.
  server-token:
    description: The server's token, from `benchgate token create`.
  name:
    description: Names the commit status, the comment and the cached store.
    default: benchgate
  comment:
    description: When to start a comment, `changes`, `always` or `never`.
    default: changes
  github-token:
    description: The token for the status and the comment.
    default: ${{ github.token }}

# Inputs reach the scripts as variables, so none can add to them.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_ACKNOWLEDGE: ${{ inputs.acknowledge }}
        INPUT_NAME: ${{ inputs.name }}
        # Such a job has no token for the server, and one for GitHub that may only read.
        INPUT_UNTRUSTED: >-
          ${{ github.event_name == 'pull_request' &&
          (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
      run: |
        data=$RUNNER_TEMP/benchgate-data/$INPUT_NAME
        store=cache
        if [[ $INPUT_ACKNOWLEDGE == true || ( -n $INPUT_SERVER && $INPUT_UNTRUSTED != true ) ]]; then store=none; fi
        {
          echo "store=$store"
          echo "data=$data"
          echo "untrusted=$INPUT_UNTRUSTED"
          echo "unique=$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n')"
          # An earlier step of this job may have filled the store.
          if [[ $store == cache && ! -d $data ]]; then echo "restore=true"; fi
        } >> "$GITHUB_OUTPUT"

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
        SOURCE: ${{ steps.plan.outputs.store == 'cache' && '.' || './packaging/client' }}
        ENVIRONMENT: ${{ runner.temp }}/benchgate-with-store-${{ steps.plan.outputs.store }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [[ ! -x $ENVIRONMENT/bin/benchgate ]]; then
          "$PYTHON" -m venv "$ENVIRONMENT"
          "$ENVIRONMENT/bin/pip" install --quiet --constraint requirements.lock "$SOURCE"
        fi
        echo "command=$ENVIRONMENT/bin/benchgate" >> "$GITHUB_OUTPUT"

    - id: restore
      if: steps.plan.outputs.restore == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.plan.outputs.data }}
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    # Outside the checkout, since a stranger chose what the artifacts hold.
    - id: download
      if: inputs.from-bundle == 'true'
      uses: actions/download-artifact@v4
      with:
        pattern: benchgate-bundles-${{ inputs.name }}--*
        path: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.github-token }}

    - id: benchgate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The harness inherits these, and a Makefile would take a plain RUN or RESULTS for its own.
      env:
        INPUT_COMMAND: ${{ steps.install.outputs.command }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_FROM_BUNDLE: ${{ inputs.from-bundle }}
        INPUT_ACKNOWLEDGE: ${{ inputs.acknowledge }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_SUBMIT_OPTIONS: ${{ inputs.submit-options }}
        INPUT_CHECK_OPTIONS: ${{ inputs.check-options }}
        INPUT_UNTRUSTED: ${{ steps.plan.outputs.untrusted }}
        INPUT_BUNDLES: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        BENCHGATE_SERVER: ${{ inputs.server }}
        BENCHGATE_TOKEN: ${{ inputs.server-token }}
        BENCHGATE_DATA: ${{ steps.plan.outputs.data }}
        BENCHGATE_CHECK_NAME: ${{ inputs.name }}
        BENCHGATE_COMMENT: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        read -r -a submit_options <<< "${INPUT_SUBMIT_OPTIONS//$'\n'/ }"
        read -r -a check_options <<< "${INPUT_CHECK_OPTIONS//$'\n'/ }"
        files=() outputs=()
        while read -r line; do
          if [[ -n $line ]]; then files+=("$line") outputs+=("--output=$line"); fi
        done <<< "$INPUT_RESULTS"
        if [[ $INPUT_UNTRUSTED == true ]]; then
          unset BENCHGATE_SERVER
          submit_options+=(--bundle "$INPUT_BUNDLES")
        fi

        # The log will show names that a stranger chose, which the runner must not take for commands.
        as_text() {
          resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          "$INPUT_COMMAND" "$@" 2>&1
        }

        if [[ $INPUT_ACKNOWLEDGE == true ]]; then
          as_text ack --from-github
        elif [[ $INPUT_FROM_BUNDLE == true ]]; then
          as_text check --from-bundle "$INPUT_BUNDLES" "${check_options[@]}"
        elif [[ -n $INPUT_RUN ]]; then
          if [[ $INPUT_CHECK == false ]]; then check_options=(--no-check); fi
          exec "$INPUT_COMMAND" run "${outputs[@]}" "${submit_options[@]}" "${check_options[@]}" \
            -- bash -eo pipefail -c "$INPUT_RUN"
        else
          if [[ -n $INPUT_RESULTS || " ${submit_options[*]} " == *" --empty "* ]]; then
            "$INPUT_COMMAND" submit "${submit_options[@]}" -- "${files[@]}"
          fi
          if [[ $INPUT_CHECK != false ]]; then "$INPUT_COMMAND" check "${check_options[@]}"; fi
        fi

    # A red run on main is history too. Other events run on the default branch without measuring it.
    - id: lookup
      if: >-
        always() && steps.plan.outputs.store == 'cache' && steps.benchgate.outcome != 'skipped' &&
        (inputs.run != '' || inputs.results != '') &&
        contains(fromJSON('["push", "schedule", "workflow_dispatch"]'), github.event_name) &&
        github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      uses: actions/cache/restore@v4
      with:
        lookup-only: true
        path: ${{ steps.plan.outputs.data }}
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    # A download that fails passes for a miss, and the new store would take the history's place.
    - id: discard
      if: >-
        always() && steps.lookup.outputs.cache-matched-key != '' &&
        steps.restore.outcome != 'skipped' && steps.restore.outputs.cache-matched-key == ''
      shell: bash
      env:
        INPUT_DATA: ${{ steps.plan.outputs.data }}
      run: |
        rm -rf "$INPUT_DATA"
        echo "::error::The cache has a history that could not be restored, so this run is not kept. Run the job again."
        exit 1

    - id: save
      if: always() && steps.lookup.outcome == 'success' && steps.discard.outcome == 'skipped'
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.plan.outputs.data }}
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}

    - id: upload
      if: >-
        always() && steps.plan.outputs.untrusted == 'true' &&
        (inputs.run != '' || inputs.results != '' || contains(inputs.submit-options, '--empty'))
      uses: actions/upload-artifact@v4
      with:
        name: benchgate-bundles-${{ inputs.name }}--${{ steps.plan.outputs.unique }}
        path: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        retention-days: 7
