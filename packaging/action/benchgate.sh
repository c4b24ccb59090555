#!/usr/bin/env bash
# Runs the benchgate commands that the action's inputs ask for.
set -euo pipefail

# Splits an input into the named array as a shell would, but expands nothing.
split() {
  if ! xargs --no-run-if-empty printf '%s\0' <<<"$3" >"$RUNNER_TEMP/benchgate-words"; then
    echo "::error::The input $2 has an open quote; close it."
    exit 2
  fi
  readarray -d '' "$1" <"$RUNNER_TEMP/benchgate-words"
}

# The log will show names that a stranger chose, which the runner must not take for commands.
as_text() {
  resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$resume"
  trap 'echo "::$resume::"' EXIT
  "$INPUT_COMMAND" "$@" 2>&1
}

# The runner signals only the step's own process when it cancels a job, and benchgate has worktrees to remove.
measuring() {
  "$INPUT_COMMAND" "$@" &
  trap 'kill -TERM $!; wait $!; exit 143' INT TERM
  wait $!
}

submit_options=() check_options=() files=() outputs=() harness=()
split submit_options submit-options "$INPUT_SUBMIT_OPTIONS"
split check_options check-options "$INPUT_CHECK_OPTIONS"
while read -r line; do
  if [[ -n $line ]]; then files+=("$line") outputs+=("--output=$line"); fi
done <<<"$INPUT_RESULTS"
if [[ -n $INPUT_RUN ]]; then harness=(-- bash -eo pipefail -c "$INPUT_RUN"); fi
if [[ $INPUT_UNTRUSTED == true ]]; then BENCHGATE_SERVER=; fi
if [[ $INPUT_SAVES_BUNDLES == true ]]; then submit_options+=(--bundle "$INPUT_BUNDLES"); fi

archive=${INPUT_ARCHIVE:-${BENCHGATE_ARCHIVE:-}}
if [[ -z $archive && -n $(git remote 2>/dev/null) ]]; then
  archive=git
  export BENCHGATE_ARCHIVE_REFUSED=$BENCHGATE_DATA.refused
fi
if [[ $archive == none || -n $BENCHGATE_SERVER ]]; then archive=; fi
if [[ -n $archive && $archive != *"#"* && $BENCHGATE_CHECK_NAME != benchgate ]]; then archive+="#$BENCHGATE_CHECK_NAME"; fi
export BENCHGATE_ARCHIVE=$archive
mkdir -p "${BENCHGATE_DATA%/*}"
if [[ -n $archive ]]; then touch "$BENCHGATE_DATA.archived"; fi

if [[ $INPUT_ACKNOWLEDGE == true ]]; then
  as_text ack --from-github
  exit
elif [[ -n $INPUT_SITE ]]; then
  exec "$INPUT_COMMAND" site -- "$INPUT_SITE"
elif [[ -n $INPUT_BACKFILL ]]; then
  if [[ ! $INPUT_BACKFILL =~ ^[1-9][0-9]{0,5}$ || $(git rev-parse --is-shallow-repository) == true ]]; then
    echo "::error::The input backfill takes a number of commits, and needs a checkout with fetch-depth: 0."
    exit 2
  fi
  oldest=$(git rev-list --first-parent --max-count="$INPUT_BACKFILL" HEAD | tail -n 1)
  # Older commits may lack the benchmarks, but the newest must have them.
  measuring backfill "${outputs[@]}" "${submit_options[@]}" HEAD HEAD "${harness[@]}"
  exec "$INPUT_COMMAND" backfill --ignore-errors "${outputs[@]}" "${submit_options[@]}" "$oldest" HEAD "${harness[@]}"
elif [[ $INPUT_FROM_BUNDLE == true || -n $(ls -A "$INPUT_BUNDLES" 2>/dev/null) ]]; then
  as_text check --from-bundle "$INPUT_BUNDLES" "${check_options[@]}"
  exit
fi

status=0
if [[ -n $INPUT_RUN || $INPUT_MEASURE == true ]]; then
  if [[ $INPUT_CHECK == false ]]; then check_options=(--no-check); fi
  measuring run "${outputs[@]}" "${submit_options[@]}" "${check_options[@]}" "${harness[@]}" || status=$?
else
  if [[ -n $INPUT_RESULTS || " ${submit_options[*]} " == *" --empty "* ]]; then
    "$INPUT_COMMAND" submit "${submit_options[@]}" -- "${files[@]}"
  fi
  if [[ $INPUT_CHECK != false ]]; then "$INPUT_COMMAND" check "${check_options[@]}" || status=$?; fi
fi
if [[ $INPUT_ALERTS == true && $INPUT_CHECK != false && $status -le 1 ]]; then
  "$INPUT_COMMAND" alerts publish ||
    echo "::warning::Regressions of the default branch were not published. Turn on issues and add the permission issues: write, or set alerts: false."
fi
exit $status
