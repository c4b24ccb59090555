"""Applies the numbered SQL files in migrations/ that the ledger does not list yet."""

import re
from importlib.resources import files
from string import Template

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.store import columns
from benchgate.store.database import Database

_TABLE_SETTINGS = {
    # What has been acknowledged survives a power cut, also after its part is merged.
    "durable": "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1",
    # Merged parts go at once. Otherwise a command exits first, and leaves them behind for good.
    "tidy": "old_parts_lifetime = 0, merge_tree_clear_old_parts_interval_seconds = 0, "
    "cleanup_delay_period = 0, cleanup_delay_period_random_add = 0, max_cleanup_delay_period = 1",
}

_LEDGER = """
CREATE TABLE IF NOT EXISTS migrations (
    version UInt32, name String, applied_at DateTime('UTC') DEFAULT now()
) ENGINE = ReplacingMergeTree ORDER BY version SETTINGS $durable, $tidy
"""


def migrate(database: Database) -> None:
    """Each statement must be safe to repeat: a kill or a second service can run a file twice."""
    database.command(Template(_LEDGER).substitute(_TABLE_SETTINGS))
    applied = {version for (version,) in database.rows("SELECT version FROM migrations")}
    known = {int(file.name[:4]): file for file in (files(__package__) / "migrations").iterdir()}
    if newer := applied - set(known):
        raise InvalidInput(
            f"the store has format {max(newer)}, and this benchgate reads up to {max(known)}; upgrade benchgate"
        )
    for version in sorted(set(known) - applied):
        script = Template(known[version].read_text()).substitute(_TABLE_SETTINGS)
        for statement in re.split(r";\s*$", script, flags=re.MULTILINE)[:-1]:
            database.command(statement)
        database.insert(
            "migrations",
            {"version": columns.numbers([version], np.uint32), "name": columns.texts([known[version].name])},
        )
