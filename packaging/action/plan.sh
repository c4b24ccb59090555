#!/usr/bin/env bash
# Decides what the action's other steps do.
set -euo pipefail

say() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

data=$RUNNER_TEMP/benchgate-data/$INPUT_NAME
package=full
if [[ $INPUT_ACKNOWLEDGE == true || (-n $INPUT_SERVER && $INPUT_UNTRUSTED != true && -z $INPUT_SITE) ]]; then
  package=client
fi
install=$RUNNER_TEMP/benchgate-$package
say data "$data"
say package "$package"
say install "$install"
say untrusted "$INPUT_UNTRUSTED"
say unique "$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n')"
rm -rf "$GITHUB_WORKSPACE/.benchgate-cache"

# An earlier step of this job may have installed benchgate, and filled the store.
if [[ ! -d $install ]]; then
  say restore-install true
  say sources "$package-$({
    cd "$GITHUB_ACTION_PATH"
    uname -m && getconf GNU_LIBC_VERSION
    find libs services runner cli packaging pyproject.toml requirements.lock -name __pycache__ -prune -o -type f -print0 |
      LC_ALL=C sort -z | xargs -0 sha256sum
  } | sha256sum | cut -c-32)"
fi
is_new_store=false
if [[ $package == full && ! -d $data ]]; then is_new_store=true; fi
say restore "$is_new_store"

case $GITHUB_EVENT_NAME in
push | schedule | workflow_dispatch)
  if [[ $GITHUB_REF == "refs/heads/${INPUT_DEFAULT_BRANCH:-${GITHUB_REF#refs/heads/}}" ]]; then
    say on-default true
    if [[ $package == full ]]; then say saves-store "$INPUT_STORES"; fi
  fi
  ;;
pull_request | merge_group)
  # A proposal's job writes no history, so without a server its results reach a later job as bundles.
  if [[ $INPUT_STORES == true ]]; then
    if [[ $INPUT_UNTRUSTED == true || ($package == full && $INPUT_CHECK == false) ]]; then say saves-bundles true; fi
  else
    say gathers "$is_new_store"
  fi
  ;;
esac
