#!/usr/bin/env bash
# Installs Valgrind, unless nothing would be counted with it. Checks work without it, so a failure only warns.
set -uo pipefail

uncounted='(^|[ /])(vitest|node|npm|npx|pnpm|yarn|bun|deno|java|mvnw?|gradlew?|dotnet|julia|hyperfine|k6)( |$)'
if command -v valgrind >/dev/null; then exit; fi
if [[ $INPUT_VALGRIND == auto && " $INPUT_SUBMIT_OPTIONS " != *[[:space:]]--count[[:space:]]* ]]; then
  if [[ $INPUT_RUN =~ $uncounted || $INPUT_SUBMIT_OPTIONS == *--no-count* ]]; then exit; fi
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [[ $EUID != 0 ]]; then as_root=(sudo --non-interactive "${as_root[@]}"); fi
install() { "${as_root[@]}" apt-get install -qq --no-install-recommends valgrind >/dev/null; }
install || { "${as_root[@]}" apt-get update -qq && install; } ||
  echo "::warning::Valgrind could not be installed, so no instructions are counted. Install it, or set valgrind: false."
