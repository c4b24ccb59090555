"""Facts about this machine, for files that do not state their own."""

import os
import platform
import re
import subprocess
from functools import cache
from pathlib import Path

from benchgate.formats.model import Machine
from benchgate.formats.platforms import platform_context


def host_context() -> dict[str, str]:
    return platform_context(platform.system(), platform.machine())


@cache
def host_machine() -> Machine:
    regions = len(list(Path("/sys/devices/system/node").glob("node[0-9]*")))
    return Machine(_processor_models(), os.cpu_count() or 0, regions or 1)


def _processor_models() -> tuple[str, ...]:
    # py-cpuinfo would do, but it measures the clock for a second on every call.
    if platform.system() == "Linux":
        text = Path("/proc/cpuinfo").read_text()
        # Arm kernels give no name, only the maker's and the design's numbers.
        parts = re.findall(r"^CPU implementer\s*: (\w+)$.*?^CPU part\s*: (\w+)$", text, re.M | re.S)
        names = re.findall(r"^model name\s*: (.+)$", text, re.M) or [
            f"arm {maker} {part}" for maker, part in parts
        ]
        return tuple(sorted(set(names)))
    if platform.system() == "Darwin":
        return (subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip(),)
    return (platform.processor(),)
