"""Gives a Go test program a heap that has been used, as that of a long run has.

Go does not zero memory that is fresh from the system. So an allocation in a short run would take fewer instructions
or more, depending on what the program did before.
"""

import json
from pathlib import Path

_FILE = "benchgate_heap_test.go"
_SOURCE = """package {package}_test

var benchgateBallast []byte

func init() {{
	benchgateBallast = make([]byte, 256<<20)
	benchgateBallast = nil
}}
"""


def overlay_for(package: str, folder: Path, users: Path | None, stem: Path) -> Path:
    """Writes the file for `-overlay` at `stem`. It adds a source to the package, beside what the user's own does."""
    source, overlay = stem.with_suffix(".go"), stem.with_suffix(".json")
    source.write_text(_SOURCE.format(package=package))
    replaced = json.loads(users.read_bytes()).get("Replace", {}) if users else {}
    overlay.write_text(json.dumps({"Replace": {**replaced, str(folder / _FILE): str(source)}}))
    return overlay
