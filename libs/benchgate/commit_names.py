"""Tells a commit's own id from a name that git would have to look up."""

import re


def is_full_hash(commit: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit))
