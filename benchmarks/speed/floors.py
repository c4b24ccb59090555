"""The least that the same libraries could do for a job, with none of benchgate's work."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import grpc
import httpx
import numpy as np

from benchgate.model.arrays import Repeats
from benchgate.store import Database, columns
from benchgate.store.database import BY_KEY_ALONE
from benchmarks.speed import bare_servers
from benchmarks.speed.figures import Cost, Floor, process_cost, seconds, usual

_REPEATS = 15
_NO_PROXY = [("grpc.enable_http_proxy", 0)]


@contextmanager
def caller(size: int) -> Iterator[Callable[[], object]]:
    """Makes a gRPC call whose answer has this many bytes."""
    with grpc.insecure_channel(bare_servers.addresses()[0], _NO_PROXY) as channel:
        yield lambda: sum(map(len, channel.unary_stream(bare_servers.METHOD)(b"%d" % size)))


def call(size: int) -> Floor:
    with caller(size) as make:
        return Floor(f"a gRPC call for {_size(size)}", Cost(seconds(make, _REPEATS)))


def get(size: int) -> Floor:
    with httpx.Client(trust_env=False) as web:
        fetch = partial(web.get, f"http://{bare_servers.addresses()[1]}/{size}")
        return Floor(f"a GET of a static {_size(size)}", Cost(seconds(fetch, _REPEATS)))


def posts(port: int, bodies: Sequence[bytes]) -> Floor:
    def post(body: bytes) -> None:
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/", body)
        connection.getresponse().read()

    return Floor("POSTs of the same bodies", Cost(seconds(lambda: list(map(post, bodies)), 3)))


def inserts(database: Database, count: int, rows: int, samples: int) -> Floor:
    random = np.random.default_rng(0)
    repeats = Repeats(random.random(samples * rows), np.arange(rows + 1) * samples)
    batch = {
        "series": columns.numbers(random.integers(1 << 62, size=rows), np.uint64),
        "value": columns.numbers(random.random(rows), np.float64),
        "samples": columns.lists(repeats),
    }
    taken = seconds(lambda: [database.insert("results", batch) for _ in range(count)])
    return Floor("synced inserts into one table", Cost(taken))


def read_runs(database: Database, repository: str, count: int) -> Floor:
    """Those with samples first."""
    taken = _read(database, repository, "results", "submission", count, "samples", "max(length(samples))")
    return Floor(f"a read of {count} run{'s' * (count > 1)}", taken)


def read_series(database: Database, repository: str, count: int) -> Floor:
    return Floor(f"a read of {count:,} series", _read(database, repository, "points", "series", count))


def _read(
    database: Database, repository: str, table: str, key: str, count: int, more: str = "", rank: str = "1"
) -> Cost:
    own = f"FROM {table} WHERE repository = '{repository}'"
    keys = [
        row[0]
        for row in database.rows(f"SELECT {key} {own} GROUP BY {key} ORDER BY {rank} DESC LIMIT {count}")
    ]
    wanted = ", ".join(filter(None, ["series", "submission", "value", more]))
    return Cost(
        seconds(partial(database.select, f"SELECT {wanted} {own} AND {key} IN {keys} {BY_KEY_ALONE}"), 5)
    )


class Step(NamedTuple):
    """A piece of a floor that is a whole process."""

    what: str
    code: str


def python(folder: Path, *steps: Step, repeats: int = 1) -> Floor:
    program = "\n".join(["import click", *(step.code for step in steps)])
    cost = usual(partial(process_cost, folder, sys.executable, "-c", program), repeats)
    return Floor(" + ".join(["Python with click", *(step.what for step in steps)]), cost)


NUMPY = Step("NumPy", "import numpy")


def calling() -> Step:
    channel = f"grpc.insecure_channel({bare_servers.addresses()[0]!r}, {_NO_PROXY})"
    code = f"import grpc, google.protobuf.descriptor_pool; channel = {channel}\n"
    return Step("a gRPC call", f"{code}list(channel.unary_stream({bare_servers.METHOD!r})(b'1'))")


def querying(data: Path, what: str = "opening the store", sql: str = "SELECT count() FROM journal") -> Step:
    store = f"clickhouse_connect.get_client(interface='chdb', path={str(data / 'clickhouse')!r})"
    return Step(what, f"import clickhouse_connect, numpy, pyarrow; {store}.raw_query({sql!r}, fmt='Native')")


def parsing_json(path: str) -> Step:
    """One value or many, with or without text between them."""
    code = f"""import json, re
text, end, parsed = open({path!r}).read(), 0, []
find, decode = re.compile(r"[\\[{{]").search, json.JSONDecoder().raw_decode
while start := find(text, end):
    value, end = decode(text, start.start())
    parsed.append(value)"""
    return Step("the json module", code)


def parsing_csv(path: str) -> Step:
    return Step("pyarrow's CSV reader", f"import pyarrow.csv; parsed = pyarrow.csv.read_csv({path!r})")


def splitting(*paths: str) -> Step:
    return Step("splitting into words", f"words = [open(path).read().split() for path in {paths}]")


def copying(path: Path) -> Step:
    code = (
        f"import os, shutil; shutil.copyfile({str(path)!r}, 'copy'); os.fsync(os.open('copy', os.O_RDONLY))"
    )
    return Step(f"a synced copy of its {_size(path.stat().st_size)}", code)


def checking_out(count: int) -> Step:
    line = 'tree=$(mktemp -d) && git worktree add --detach "$tree" && git worktree remove "$tree"'
    code = f"import subprocess\nfor _ in range({count}): subprocess.run({line!r}, shell=True, check=True)"
    return Step(f"git worktree add and remove x {count}", code)


def _size(count: int) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e7 else f"{count / 1e3:,.1f} kB"
