"""Damages copies of the released store in many ways, and prints what opening each one gives.

It runs as a program, because a process has one embedded folder open at a time and the worker's is taken.
"""

import json
import shutil
import sys
from contextlib import closing
from io import BytesIO
from pathlib import Path

import chdb

from benchgate.errors import Damaged
from benchgate.store import Database, Store
from benchgate.store.backup import create_backup
from tests.store.test_released import unpack


def table(data, name):
    return (data / "clickhouse/data/default" / name).resolve()


def part(data, name):
    """The table's newest, without the parts that it replaces. While those are left, the engine may go back to them."""
    parts = {path: [*map(int, path.name.split("_")[1:])] for path in table(data, name).glob("all_*")}
    newest = max(parts, key=lambda path: parts[path][1:])
    for path, (first, *_) in parts.items():
        if path != newest and first >= parts[newest][0]:
            shutil.rmtree(path)
    return newest


def empty(path):
    path.write_bytes(b"")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def drop_links(data):
    for path in [path for path in data.rglob("*") if path.is_symlink()]:
        path.unlink()


def begin_again(data):
    """What a release that did not look for the links made of a copy without them."""
    drop_links(data)
    chdb.connect(str(data / "clickhouse")).close()


def drop_judged_uploads(data):
    for each in table(data, "journal").glob("all_*"):
        shutil.rmtree(each)


def follow_links(data):
    shutil.copytree(data, copy := data.with_name("copy"))
    shutil.rmtree(data)
    copy.rename(data)


def tear_an_insert(data):
    """What a power cut might leave of inserts that were not answered."""
    for name in ("all_99_99_0", "tmp_insert_all_100_100_0"):
        shutil.copytree(part(data, "results"), torn := table(data, "journal") / name)
        empty(torn / "data.bin")


# These leave a trace, so they are also found in a store that has no inventory yet.
TRACEABLE = {
    "results emptied": lambda data: empty(part(data, "results") / "data.bin"),
    "results flipped": lambda data: flip(part(data, "results") / "data.bin"),
    "results' part gone": lambda data: shutil.rmtree(part(data, "results")),
    "points' part gone": lambda data: shutil.rmtree(part(data, "points")),
    "series' part gone": lambda data: shutil.rmtree(part(data, "series")),
    "journal's marks gone": lambda data: next(part(data, "journal").glob("*mrk*")).unlink(),
    "journal's count flipped": lambda data: flip(part(data, "journal") / "count.txt"),
    "journal's definition cut": lambda data: cut(data / "clickhouse/metadata/default/journal.sql"),
    "tokens cut": lambda data: cut(part(data, "tokens") / "data.bin"),
    "tokens' count flipped": lambda data: flip(part(data, "tokens") / "count.txt"),
    "tokens' count gone": lambda data: (part(data, "tokens") / "count.txt").unlink(),
    "tokens' folder gone": lambda data: shutil.rmtree(table(data, "tokens")),
    "tokens' definition gone": lambda data: (data / "clickhouse/metadata/default/tokens.sql").unlink(),
    "links dropped": drop_links,
    "links dropped, and opened": begin_again,
    "journal's parts gone": drop_judged_uploads,
    "links followed": follow_links,
}
TRACELESS = {
    **{
        f"{name}: part gone": lambda data, name=name: shutil.rmtree(part(data, name))
        for name in ("journal", "tokens", "job_events", "alert_rules", "findings")
    },
    "database gone": lambda data: shutil.rmtree(data / "clickhouse"),
}
HARMLESS = {
    "nothing": lambda data: None,
    "an insert torn": tear_an_insert,
    "inventory flipped": lambda data: flip(data / "clickhouse.parts.json.gz"),
    "verdicts expired": lambda data: [shutil.rmtree(each) for each in table(data, "verdicts").glob("all_*")],
}


def opening(data):
    """The error, or the number of the journal's rows once a backup has been made."""
    try:
        with closing(Store(Database.embedded(data / "clickhouse"))) as store:
            create_backup(store.database, BytesIO())
            return store.database.rows("SELECT count() FROM journal")[0][0]
    except Damaged as error:
        return str(error)


def outcomes(source, ways):
    found = {}
    for name, damage in ways.items():
        shutil.rmtree(copy := source.with_name("damaged"), ignore_errors=True)
        shutil.copytree(source, copy, symlinks=True)
        damage(copy)
        found[name] = [opening(copy), opening(copy)]  # the first must not cover the damage up
    return found


if __name__ == "__main__":
    data = unpack("0.1.0", Path(sys.argv[1]))
    released = outcomes(data, TRACEABLE)
    rows = opening(data)
    print(json.dumps([rows, released, outcomes(data, TRACEABLE | TRACELESS), outcomes(data, HARMLESS)]))
