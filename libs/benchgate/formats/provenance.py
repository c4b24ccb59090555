"""Reads what a file states about where and when it was measured: system, architecture, machine and time."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from benchgate.formats.model import Machine

_MOST_PROCESSORS = 1 << 20  # anything larger is a placeholder for "unknown"

_SYSTEMS = {
    "darwin": r"darwin|mac ?os|os ?x",
    "windows": r"windows|win32|win64|cygwin|mingw|msys",
    "linux": r"linux|ubuntu|debian|fedora|centos|alpine|red hat|rhel|suse",
}
_ARCHITECTURES = {
    "amd64": "x86_64",
    "x64": "x86_64",
    "x86-64": "x86_64",
    "arm64": "aarch64",
    "386": "x86",
    "i386": "x86",
    "i686": "x86",
}

# Year first, so never ambiguous: ISO 8601, and Otava's "2024.01.31 3:00:00 +0100".
_YEAR_FIRST = re.compile(
    r"(\d{4})[-./](\d\d?)[-./](\d\d?)(?:[T ]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) *(Z|UTC|[+-][\d:]+)?)?",
    re.ASCII | re.IGNORECASE,
)
_SINCE_EPOCH = re.compile(r"(1\d{9})(\.\d+|\d{3})?", re.ASCII)  # seconds or milliseconds, 2001 to 2033


def normalize_os(text: str) -> str:
    """Gives "linux", "darwin", "windows" or another system's lower-case name, never with a version."""
    lowered = text.strip().lower()
    for system, pattern in _SYSTEMS.items():
        if re.search(pattern, lowered):
            return system
    return re.split(r"[\s-]", lowered)[0]


def normalize_arch(text: str) -> str:
    """Gives "x86_64", "aarch64", "x86" or another architecture's lower-case name."""
    lowered = text.strip().lower()
    return _ARCHITECTURES.get(lowered, lowered)


def platform_context(system: str | None, architecture: str | None) -> dict[str, str]:
    """Returns the `os` and `arch` of an output's context, each in one spelling, where they are stated."""
    return dict(_platform(system or "", architecture or ""))


@lru_cache(maxsize=64)
def _platform(system: str, architecture: str) -> dict[str, str]:
    return stated(os=normalize_os(system), arch=normalize_arch(architecture))


def stated(**facts: str | None) -> dict[str, str]:
    """Returns the facts that are not blank."""
    return {key: value.strip() for key, value in facts.items() if value and value.strip()}


@lru_cache(maxsize=64)
def stated_machine(processor_model: str | None, processor_count: int | None = None) -> Machine:
    model = (processor_model or "").strip()
    count = processor_count if processor_count and 0 < processor_count < _MOST_PROCESSORS else 0
    return Machine((model,) if model and not model.lower().startswith("unknown") else (), count)


def unix_time(text: str) -> float | None:
    """Returns a timestamp's unix time, in UTC if it has no zone. None if it is no time, or two, as 01/02/2024."""
    if since_epoch := _SINCE_EPOCH.fullmatch(text.strip()):
        return float(f"{since_epoch[1]}.{(since_epoch[2] or '').lstrip('.')}")
    if not (parts := _YEAR_FIRST.fullmatch(text.strip())):
        return None
    year, month, day, hour, rest, zone = parts.groups("")
    offset = zone if zone[:1] in ("+", "-") else ""
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest or ':00'}{offset}")
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
