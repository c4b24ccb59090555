"""Reads an embedded store's folder without the engine.

ClickHouse keeps a table as folders called parts, and no list of them: it overlooks one that is gone, and moves a broken
one to `detached/` in silence. Each insert gets a block number, and a part is named `all_FIRST_LAST_LEVEL[_MUTATION]`
after the blocks that it holds.
"""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

# By name, each with its row count as count.txt spells it, or "" for none. The engine would believe a wrong one.
Parts = dict[str, str]

_PART = re.compile(r"all(_\d+){3,4}")
_BROKEN_PART = re.compile(rf"broken[a-z-]*_({_PART.pattern})")
_TABLE = re.compile(rb"ATTACH TABLE _ UUID '([-0-9a-f]{36})'.*MergeTree", re.DOTALL)
_DEFINITIONS = "metadata/default"


class Table(NamedTuple):
    folder: Path
    expires: bool  # it has a TTL, so parts may go

    def parts(self, known: Parts | None = None) -> Parts:
        """Returns the parts that it has now. Those that are `known` are not read again."""
        names = filter(_PART.fullmatch, _names_in(self.folder))
        return {name: (known or {}).get(name) or _row_count(self.folder / name) for name in names}

    def broken_parts(self) -> dict[str, str]:
        """Returns the parts' names, by what they are called in `detached/`."""
        matches = map(_BROKEN_PART.match, _names_in(self.folder / "detached"))
        return {match.string: match[1] for match in matches if match}


def find_tables(folder: Path) -> dict[str, Table]:
    tables = {}
    for name in _names_in(folder / _DEFINITIONS):
        if name.endswith(".sql"):
            with suppress(FileNotFoundError):  # dropped just now
                definition = (folder / _DEFINITIONS / name).read_bytes()
                if match := _TABLE.match(definition):
                    uuid = match[1].decode()
                    tables[name[:-4]] = Table(folder / "store" / uuid[:3] / uuid, b"\nTTL " in definition)
    return tables


def has_lost_links(folder: Path) -> bool:
    """Whether there are tables that the engine would not find, so that it would start an empty store."""
    link = folder / _DEFINITIONS
    if link.is_symlink() and link.is_dir():
        return False
    return any(folder.glob("store/*/*/*.sql")) or bool(_names_in(folder / "data/default"))


def abandoned_definitions(folder: Path) -> set[Path]:
    """Returns the folders that define tables of an earlier database, which the engine does not use."""
    return {each.parent.resolve() for each in folder.glob("store/*/*/*.sql")} - {
        (folder / _DEFINITIONS).resolve()
    }


def covers(outer: str, inner: str) -> bool:
    """Whether one part holds all blocks of another, as the result of a merge does."""
    (first, last, *_), (inner_first, inner_last, *_) = _numbers(outer), _numbers(inner)
    return first <= inner_first and inner_last <= last


def with_rows(parts: Parts) -> Parts:
    """Returns the parts that will stay: the engine removes those that others replace, and the empty ones."""
    kept: Parts = {}
    reached = -1
    # By first block, and then the widest and most often rewritten first.
    for name in sorted(
        filter(parts.get, parts), key=lambda name: (-_numbers(name)[0], *_numbers(name)[1:]), reverse=True
    ):
        if (last := _numbers(name)[1]) > reached:
            reached = last
            if parts[name] != "0":
                kept[name] = parts[name]
    return kept


def _row_count(part: Path) -> str:
    try:
        count = (part / "count.txt").read_bytes().decode("latin-1")
        return "" if count == "0" and (part / "data.bin").stat().st_size else count
    except (FileNotFoundError, NotADirectoryError):  # damaged, or merged away just now
        return ""


@lru_cache(maxsize=4096)
def _numbers(part: str) -> tuple[int, ...]:
    return tuple(map(int, part.split("_")[1:]))


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
