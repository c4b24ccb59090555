#!/usr/bin/env bash
# Moves what a job of the default branch saves to the caches' path, and says if the history has no other copy.
set -euo pipefail

cache=$GITHUB_WORKSPACE/.benchgate-cache
pack() {
  mkdir -p "$cache"
  mv -T "$2" "$cache/$1"
  echo "$1=true" >>"$GITHUB_OUTPUT"
}

if [[ $INPUT_SAVES_INSTALL == true ]]; then
  # The install is saved once, perhaps while the history is too short for a scan to make the detector's machine code.
  sites=("$INPUT_INSTALL"/packages/lib/python*/site-packages)
  if [[ -d ${sites[0]}/llvmlite ]]; then
    (cd "${sites[0]}" && "$INPUT_INSTALL/python" -ES -c "import benchgate.stats.trend.detectors.default") || true
  fi
  pack install "$INPUT_INSTALL/packages"
fi
if [[ $INPUT_SAVES_STORE != true || ! -d $INPUT_DATA ]]; then exit; fi

if [[ -e $INPUT_DATA.refused ]]; then
  rm -rf "$INPUT_DATA.archived" "$INPUT_DATA/archive.git"
  cat >>"$GITHUB_STEP_SUMMARY" <<'END'

> [!WARNING]
> The benchmarks' history is only in the Actions cache, which GitHub deletes after a quiet week. To keep it for good,
> give this job the permission `contents: write`. `benchgate init` writes a workflow that gives it to this branch alone.
END
fi
if [[ ! -e $INPUT_DATA.missed ]]; then
  rm -rf "$INPUT_DATA"/damaged-*
  pack store "$INPUT_DATA"
elif [[ ! -e $INPUT_DATA.archived ]]; then
  echo "::error::The cache has a history that could not be restored, so this run is not kept. Run the job again."
  exit 1
fi
