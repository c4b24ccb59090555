"""Reads the times that files give for their runs."""

import re
from datetime import UTC, datetime

# Year first, so never ambiguous: ISO 8601, and Otava's "2024.01.31 3:00:00 +0100".
_YEAR_FIRST = re.compile(
    r"(\d{4})[-./](\d\d?)[-./](\d\d?)(?:[T ]+(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) *(Z|UTC|[+-][\d:]+)?)?",
    re.ASCII | re.IGNORECASE,
)
_SINCE_EPOCH = re.compile(r"(1\d{9})(\.\d+|\d{3})?", re.ASCII)  # seconds or milliseconds, 2001 to 2033


def unix_time(text: str) -> float | None:
    """None for text that is no time, or could be two, as 01/02/2024. A time with no zone is UTC."""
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
