name: benchgate
description: Stores benchmark results, and blocks pull requests that are slower.
branding:
  icon: activity
  color: green

inputs:
  run:
    description: The shell command that runs the benchmarks. Those in doubt are measured again.
  measure:
    description: "`true` measures with no `run`: the suites of benchgate.toml, or a `--size` in `submit-options`."
    default: "false"
  results:
    description: >-
      Result files, folders or globs, one on each line. With `run`, what the command writes; the default
      is what it prints.
  working-directory:
    description: The folder in which the command runs and the results lie.
    default: .
  check:
    description: "`false` stores without checking, for the jobs of suites or shards. With nothing to measure, the step only checks."
    default: "true"
  submit-options:
    description: >-
      Any other options of `benchgate run` or `submit`, quoted as in a shell, such as `--build "make bench"`. With
      nothing to measure, `--empty --suite api` says that of the suite.
  check-options:
    description: More options for the check, quoted as in a shell, such as `--wait 600`.
  backfill:
    description: >-
      Measure what is missing of this many commits, and check nothing. The checkout needs `fetch-depth: 0`, and
      `submit-options` must be options of `benchgate backfill`.
  site:
    description: Write the static site to this folder, and do nothing else.
  from-bundle:
    description: In a workflow_run job, `true` to submit and check what a fork's job measured.
    default: "false"
  acknowledge:
    description: In an issue_comment job, `true` to answer a maintainer's request.
    default: "false"
  archive:
    description: >-
      Where the history is kept without a server: `git`, a bucket's URL, a folder, or `none`. The default is `git`,
      or the cache alone while the job may not push.
  server:
    description: HOST:PORT of a benchgate server.
  server-token:
    description: "The server's token. Without one, the job needs the permission `id-token: write`."
  name:
    description: Names the commit status, the comment, the cache and the archive's history.
    default: benchgate
  comment:
    description: When to start a comment, `changes`, `always` or `never`.
    default: changes
  alerts:
    description: "`false` leaves a regression of the default branch without its comment or issue."
    default: "true"
  valgrind:
    description: Whether to install Valgrind, which counts instructions. `auto` does where a driver could use it.
    default: auto
  github-token:
    description: The token for the status, the comment and the archive.
    default: ${{ github.token }}

outputs:
  command:
    description: The path of the `benchgate` command, for later steps.
    value: ${{ steps.install.outputs.command }}

# Inputs reach the scripts as variables, so none can add to them.
# A cache's version is a hash of its path as written, so caches pass through one relative path on every runner.
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      env:
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_ACKNOWLEDGE: ${{ inputs.acknowledge }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_SITE: ${{ inputs.site }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_STORES: >-
          ${{ inputs.run != '' || inputs.results != '' || inputs.measure == 'true' ||
          contains(inputs.submit-options, '--empty') }}
        # Such a job has no token for the server, and one for GitHub that may only read.
        INPUT_UNTRUSTED: >-
          ${{ github.event_name == 'pull_request' &&
          (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
        INPUT_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/plan.sh"'

    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        # The benchmarks keep the Python that the job set up.
        update-environment: false

    - id: restore-install
      if: steps.plan.outputs.restore-install == 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: .benchgate-cache/install
        key: benchgate-install/${{ steps.python.outputs.python-version }}/${{ steps.plan.outputs.sources }}

    - id: install
      shell: bash
      env:
        INPUT_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PACKAGE: ${{ steps.plan.outputs.package }}
        INPUT_INSTALL: ${{ steps.plan.outputs.install }}
        INPUT_RESTORED: ${{ steps.restore-install.outputs.cache-hit }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install.sh"'

    - id: valgrind
      if: inputs.valgrind != 'false' && (inputs.run != '' || inputs.measure == 'true')
      shell: bash
      env:
        INPUT_VALGRIND: ${{ inputs.valgrind }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_SUBMIT_OPTIONS: ${{ inputs.submit-options }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/valgrind.sh"'

    - id: restore
      if: steps.plan.outputs.restore == 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: .benchgate-cache/store
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    # Where 0.1.0 kept the only copy of the history.
    - id: restore-released
      if: steps.plan.outputs.restore == 'true' && steps.restore.outputs.cache-matched-key == ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.plan.outputs.data }}
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    # A download that fails passes for a miss, and the new store would take the history's place.
    - id: lookup
      if: steps.restore-released.outcome == 'success' && steps.plan.outputs.on-default == 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        lookup-only: true
        path: .benchgate-cache/store
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    - id: lookup-released
      if: steps.lookup.outcome == 'success' && steps.restore-released.outputs.cache-matched-key == ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        lookup-only: true
        path: ${{ steps.plan.outputs.data }}
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}
        restore-keys: benchgate/${{ inputs.name }}/

    - id: unpack
      if: steps.plan.outputs.restore == 'true'
      shell: bash
      env:
        INPUT_DATA: ${{ steps.plan.outputs.data }}
        INPUT_RESTORED: ${{ steps.restore.outputs.cache-matched-key }}
        INPUT_MISSED: ${{ steps.lookup.outputs.cache-matched-key }}${{ steps.lookup-released.outputs.cache-matched-key }}
      run: |
        mkdir -p "${INPUT_DATA%/*}"
        if [[ -n $INPUT_RESTORED ]]; then mv -T "$GITHUB_WORKSPACE/.benchgate-cache/store" "$INPUT_DATA"; fi
        if [[ -n $INPUT_MISSED ]]; then touch "$INPUT_DATA.missed"; fi
        rm -rf "$GITHUB_WORKSPACE/.benchgate-cache"

    # Outside the checkout, since a stranger chose what the artifacts hold.
    - id: download
      if: inputs.from-bundle == 'true' || steps.plan.outputs.gathers == 'true'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: benchgate-bundles-${{ inputs.name }}--*
        path: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        run-id: ${{ github.event.workflow_run.id || github.run_id }}
        # Without a token it reads this run's, and needs no permission.
        github-token: ${{ inputs.from-bundle == 'true' && inputs.github-token || '' }}

    - id: benchgate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # The harness inherits these, and a Makefile would take a plain RUN or RESULTS for its own.
      env:
        INPUT_COMMAND: ${{ steps.install.outputs.command }}
        INPUT_RUN: ${{ inputs.run }}
        INPUT_MEASURE: ${{ inputs.measure }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_BACKFILL: ${{ inputs.backfill }}
        INPUT_SITE: ${{ inputs.site }}
        INPUT_FROM_BUNDLE: ${{ inputs.from-bundle }}
        INPUT_ACKNOWLEDGE: ${{ inputs.acknowledge }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_ALERTS: ${{ inputs.alerts == 'true' && steps.plan.outputs.on-default == 'true' }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SUBMIT_OPTIONS: ${{ inputs.submit-options }}
        INPUT_CHECK_OPTIONS: ${{ inputs.check-options }}
        INPUT_UNTRUSTED: ${{ steps.plan.outputs.untrusted }}
        INPUT_SAVES_BUNDLES: ${{ steps.plan.outputs.saves-bundles }}
        INPUT_BUNDLES: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        BENCHGATE_SERVER: ${{ inputs.server }}
        BENCHGATE_TOKEN: ${{ inputs.server-token }}
        BENCHGATE_DATA: ${{ steps.plan.outputs.data }}
        BENCHGATE_CHECK_NAME: ${{ inputs.name }}
        BENCHGATE_COMMENT: ${{ inputs.comment }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: exec "$GITHUB_ACTION_PATH/packaging/action/benchgate.sh"

    # A red run on main is history too. The install is saved this late for the code that its commands have compiled.
    - id: pack
      if: >-
        always() && steps.benchgate.outcome != 'skipped' && steps.plan.outputs.on-default == 'true'
      shell: bash
      env:
        INPUT_DATA: ${{ steps.plan.outputs.data }}
        INPUT_INSTALL: ${{ steps.plan.outputs.install }}
        INPUT_SAVES_STORE: ${{ steps.plan.outputs.saves-store == 'true' || inputs.backfill != '' }}
        INPUT_SAVES_INSTALL: >-
          ${{ steps.plan.outputs.restore-install == 'true' && steps.restore-install.outputs.cache-hit != 'true' }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/pack.sh"'

    - id: save
      if: always() && steps.pack.outputs.store == 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: .benchgate-cache/store
        key: benchgate/${{ inputs.name }}/${{ steps.plan.outputs.unique }}

    - id: save-install
      if: always() && steps.pack.outputs.install == 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: .benchgate-cache/install
        key: benchgate-install/${{ steps.python.outputs.python-version }}/${{ steps.plan.outputs.sources }}

    - id: tidy
      if: always() && steps.pack.outcome != 'skipped'
      shell: bash
      env:
        INPUT_DATA: ${{ steps.plan.outputs.data }}
        INPUT_INSTALL: ${{ steps.plan.outputs.install }}
      run: |
        cache=$GITHUB_WORKSPACE/.benchgate-cache
        if [[ -d $cache/store ]]; then mv -T "$cache/store" "$INPUT_DATA"; fi
        if [[ -d $cache/install ]]; then mv -T "$cache/install" "$INPUT_INSTALL/packages"; fi
        rm -rf "$cache"

    - id: upload
      if: always() && steps.plan.outputs.saves-bundles == 'true'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: benchgate-bundles-${{ inputs.name }}--${{ steps.plan.outputs.unique }}
        path: ${{ runner.temp }}/benchgate-bundles/${{ steps.plan.outputs.unique }}
        retention-days: 7
