"""python -m benchmarks.speed [PART...]"""

import os
import platform
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.stage import duration, seconds, show

PARTS = (
    "ingest",
    "checks",
    "growth",
    "cluster",
    "commands",
    "histories",
    "trends",
    "pages",
    "alerts",
    "formats",
    "backup",
)

if __name__ == "__main__":
    yardstick = seconds(lambda: sum(i * i for i in range(10**7)), repeats=3)
    show(
        "sum(i*i for i in range(10**7))", duration(yardstick), f"{os.cpu_count()} cores, {platform.machine()}"
    )
    for part in sys.argv[1:] or PARTS:
        with TemporaryDirectory(prefix="benchgate-") as folder:
            import_module(f"benchmarks.speed.{part}").measure(Path(folder))
