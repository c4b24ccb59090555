"""python -m benchmarks.speed [PART...]

The part `large` takes several minutes, so it runs only when it is named.
"""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.figures import HEADINGS, duration, seconds

PARTS = (
    "ingest",
    "checks",
    "growth",
    "cluster",
    "commands",
    "worktrees",
    "measuring",
    "histories",
    "trends",
    "pages",
    "profiles",
    "alerts",
    "formats",
    "backup",
    "archive",
)

if __name__ == "__main__":
    yardstick = seconds(lambda: sum(i * i for i in range(10**7)), repeats=3)
    print(
        f"sum(i*i for i in range(10**7)) takes {duration(yardstick)}; {os.cpu_count()} cores, {platform.machine()}"
    )
    print(f"Peak is the memory of the command, or of the server since its start.\n\n{HEADINGS}")
    for part in sys.argv[1:] or PARTS:
        with TemporaryDirectory(prefix="benchgate-") as folder:
            import_module(f"benchmarks.speed.{part}").measure(Path(folder))
