"""Finds which repositories may have a run or a batch, without loading every journal."""

from benchgate.store.database import Database


def repositories_mentioning(database: Database, text: str) -> list[str]:
    """Those with `text` anywhere in an upload's marker, by name."""
    rows = database.rows(
        """SELECT DISTINCT repository FROM journal
        WHERE kind IN ('submission', 'import') AND position(entry, {text:String}) > 0 ORDER BY repository""",
        text=text,
    )
    return [name.decode() for (name,) in rows]
