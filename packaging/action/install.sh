#!/usr/bin/env bash
# Installs benchgate into a folder that can move between runners, unless the cache had it.
set -euo pipefail

packages=$INPUT_INSTALL/packages
python=$INPUT_INSTALL/python
echo "command=$INPUT_INSTALL/benchgate" >>"$GITHUB_OUTPUT"
if [[ -x $INPUT_INSTALL/benchgate ]]; then exit; fi
mkdir -p "$INPUT_INSTALL"

# setup-python's builds look for libpython where GitHub's own runners keep it. A harness would inherit
# LD_LIBRARY_PATH, so the loader is told instead.
library=$(dirname "$INPUT_PYTHON")/../lib
loader=$(LD_LIBRARY_PATH=$library ldd "$INPUT_PYTHON" | awk '$1 ~ /\/ld-/ { print $1 }')
printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@"\n' "$loader" "$library" "$INPUT_PYTHON" >"$python"
chmod +x "$python"

if [[ $INPUT_RESTORED == true ]]; then
  mv -T "$GITHUB_WORKSPACE/.benchgate-cache/install" "$packages"
else
  LD_LIBRARY_PATH=$library "$GITHUB_ACTION_PATH/packaging/install.sh" "$INPUT_PYTHON" "$packages" "$INPUT_PACKAGE"
fi
rm -rf "$GITHUB_WORKSPACE/.benchgate-cache"

# Isolated, since the job's PYTHONPATH and packages are the harness's.
start='import site, sys; sys.executable = sys.argv.pop(1); site.addsitedir(sys.argv.pop(1)); sys.argv[0] = "benchgate"'
printf '#!/usr/bin/env bash\nexec %q -IS -c %q %q %q "$@"\n' \
  "$python" "$start; from benchgate_cli.__main__ import run; run()" "$python" "$packages"/lib/python*/site-packages \
  >"$INPUT_INSTALL/benchgate"
chmod +x "$INPUT_INSTALL/benchgate"
