#!/usr/bin/env bash
# Usage: install.sh PYTHON PREFIX [client]
# Installs what a CI job needs of benchgate, or of the light client, in the versions of requirements.lock.
# PREFIX/bin/benchgate works if PREFIX is PYTHON's virtual environment.
set -euo pipefail

python=$(realpath -s "$(command -v "$1")") prefix=$(realpath -m "$2") source=.
if [[ ${3:-} == client ]]; then source=./packaging/client; fi
cd "$(dirname "$0")/.." # away from the settings for uv that the job's project may have
uv=$(mktemp -d)
trap 'rm -rf "$uv"' EXIT

"$python" -I -m pip install --quiet --target "$uv" --constraint requirements.lock uv
# Without bytecode, since a job imports a small part of these packages. Python keeps what it compiles.
"$uv/bin/uv" pip install --quiet --no-cache --python "$python" --prefix "$prefix" \
  --constraint requirements.lock --build-constraints requirements.lock --excludes packaging/left-out.txt "$source"

# Isolated, since the job's PYTHONPATH and PYTHONDONTWRITEBYTECODE are meant for the harness.
printf '#!/usr/bin/env bash\nexec %q -I -m benchgate_cli "$@"\n' "$python" >"$prefix/bin/benchgate"

cd "$prefix"/lib/python*/site-packages
# Arrow's libraries for networks, which only pyarrow.flight and pyarrow.fs load.
rm -f pyarrow/libarrow*_{flight,s3,gcs,azure}.so*
