"""`import` of each kind of history into a new embedded store, and `backtest` on it."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import floors
from benchmarks.speed.figures import show
from benchmarks.speed.stage import command

History = Iterator[tuple[str, dict[str, float]]]  # each commit's values by name

_random = random.Random(0)


def measure(folder: Path) -> None:
    cases = [
        ("wide CSV", _wide_csv, 1000, 100),
        ("long CSV", _long_csv, 1000, 100),
        ("data.js", _data_js, 1000, 100),
        ("wide CSV", _wide_csv, 100, 200),
        ("wide CSV", _wide_csv, 1000, 1000),
        ("wide CSV", _wide_csv, 5000, 2000),
        ("wide CSV", _wide_csv, 50, 20_000),
        ("long CSV", _long_csv, 500, 2000),
        ("data.js", _data_js, 500, 2000),
    ]
    for number, (kind, lines, series, commits) in enumerate(cases):
        with (folder / "history").open("w") as file:
            file.writelines(lines(_history(series, commits)))
        data = folder / f"store{number}"
        where = ("--repo", "imported", "--data", data)
        cost = command(folder, "import", "history", *where)
        parse = (floors.parsing_json if kind == "data.js" else floors.parsing_csv)("history")
        insert = f"""INSERT INTO points SELECT 'bare', cityHash64(number % {series}),
            cityHash64(intDiv(number, {series})), randCanonical() FROM numbers({series * commits})"""
        floor = floors.python(
            folder, parse, floors.querying(data, "a synced insert of as many points", insert)
        )
        show(f"import of {kind}, {series:,} series x {commits:,} commits", cost, floor)
        if 100 < commits <= 1000:
            read = "SELECT series, submission, value FROM points WHERE repository = 'imported'"
            floor = floors.python(folder, floors.querying(data, "a read of the points", read))
            show("  backtest of 50 commits under 7 rules", command(folder, "backtest", *where), floor)


def _history(series: int, commits: int) -> History:
    for _ in range(commits):
        yield (
            _random.randbytes(20).hex(),
            {f"case{n}": round(_random.gauss(100, 1), 3) for n in range(series)},
        )


def _wide_csv(history: History) -> Iterator[str]:
    for number, (commit, values) in enumerate(history):
        if not number:
            yield ",".join(["commit", *(f"{name} [ns]" for name in values)]) + "\n"
        yield ",".join([commit, *map(str, values.values())]) + "\n"


def _long_csv(history: History) -> Iterator[str]:
    yield "commit,name,value,unit\n"
    for commit, values in history:
        yield from (f"{commit},{name},{value},ns\n" for name, value in values.items())


def _data_js(history: History) -> Iterator[str]:
    entries = [
        {
            "commit": {"id": commit},
            "date": 1_700_000_000_000 + 1000 * number,
            "tool": "cargo",
            "benches": [
                {"name": name, "value": value, "range": "± 1", "unit": "ns/iter"}
                for name, value in values.items()
            ],
        }
        for number, (commit, values) in enumerate(history)
    ]
    yield "window.BENCHMARK_DATA = " + json.dumps({"entries": {"Benchmark": entries}}, indent=2)
