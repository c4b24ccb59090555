"""What makes this host noisy. It is stored with each run, and is never part of a series' identity."""

import os
from contextlib import suppress
from pathlib import Path

from benchgate.errors import InvalidInput

_PROCESSORS = Path("/sys/devices/system/cpu")
_SWITCHES = {
    "intel_no_turbo": "intel_pstate/no_turbo",
    "frequency_boost": "cpufreq/boost",
    "smt": "smt/active",
}
_BUSY_LOAD = 1.0  # another process has been keeping a processor to itself


def pin(processors: set[int]) -> None:
    """Keeps this thread, and whatever it starts, on these processors."""
    if not hasattr(os, "sched_setaffinity"):
        raise InvalidInput("--cpus needs Linux")
    if absent := processors - os.sched_getaffinity(0):
        raise InvalidInput(f"--cpus: processor {min(absent)} is not among {_listed(os.sched_getaffinity(0))}")
    os.sched_setaffinity(0, processors)


def noise_facts(processors: Path = _PROCESSORS) -> dict[str, str]:
    """Returns the load and the processors' settings, as far as the system tells; a virtual machine hides most."""
    facts = {"load_average": f"{os.getloadavg()[0]:.2f}"}
    if hasattr(os, "sched_getaffinity"):
        facts["processors"] = _listed(os.sched_getaffinity(0))
    for name, pattern in {"frequency_governor": "cpu[0-9]*/cpufreq/scaling_governor", **_SWITCHES}.items():
        with suppress(OSError):
            if values := {file.read_text().strip() for file in processors.glob(pattern)}:
                facts[name] = ",".join(sorted(values))
    return facts


def noise_warnings(facts: dict[str, str]) -> list[str]:
    governor = facts.get("frequency_governor", "performance")
    warnings = {
        f"the load average is {facts['load_average']}": float(facts["load_average"]) > _BUSY_LOAD,
        f"the frequency governor is {governor}, not performance": governor != "performance",
        "turbo is on": facts.get("intel_no_turbo") == "0" or facts.get("frequency_boost") == "1",
    }
    return [text for text, applies in warnings.items() if applies]


def _listed(processors: set[int]) -> str:
    return ",".join(map(str, sorted(processors)))
