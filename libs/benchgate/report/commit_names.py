"""Which commit a person means by the start of a hash, or by what a report showed of it."""

from collections.abc import Iterable

from benchgate.errors import InvalidInput
from benchgate.report.words import short_commit

_SHORTEST_PREFIX = 4  # git's


def may_mean(text: str, commit: str) -> bool:
    is_prefix = len(text) >= _SHORTEST_PREFIX and commit.startswith(text.lower())
    return is_prefix or (commit.endswith(text) and text in (commit, short_commit(commit)))


def commit_meant(text: str, commits: Iterable[str]) -> str:
    """Returns the commit, or nothing. Raises if the text may mean several."""
    found = {each for each in commits if may_mean(text, each)}
    if len(found := found & {text} or found) > 1:
        raise InvalidInput(f"several commits start with {text[:60]}; give more of the hash")
    return next(iter(found), "")
