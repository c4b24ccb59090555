"""Each format on a large file, made by repeating the tests' example under new names."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchgate.formats.document import OPENS_AS_JSON
from benchmarks.speed import floors
from benchmarks.speed.figures import duration, show
from benchmarks.speed.stage import command
from tests.formats.examples import EVERY, JSON

_MEGABYTES = (2, 20)
# A piece of each example's benchmark name.
_NAMES = {
    "go": "Total",
    "criterion": "scan",
    "libtest": "codec",
    "gungraun": "find",
    "benchmarkjs": "copy",
    "vitest-text": "sorting",
    "google-benchmark-text": "BM_",
    "catch2": "queue",
    "catch2-xml": "queue",
    "pytest-benchmark": "test_load",
    "conbench": "scan",
    "google-benchmark": "BM_Fill",
    "jmh": "total",
    "benchmarkdotnet": "Total(",
    "hyperfine": "make",
    "asv": "time_read",
    "pyperf": "boot",
    "cargo-criterion": "scan",
    "gungraun-json": "small",
    "vitest": "add",
    "bencher": "save",
    "custom-json": "bundle",
    "alloc-tracker": "grow",
    "all-the-time": "grow",
    "csv": "boot",
    "callgrind": "main",
    "divan": "shop",
    "tinybench": "join",
    "mitata-text": "lists",
    "benchmark-ips-text": "merge",
    "phpbench": "benchMatch",
    "androidx": "scroll",
    "deno": "split",
    "julia": "algebra",
    "k6": "http_req",
    "lighthouse": "basket",
    "benchmark-ips": "merge",
    "codspeed": "test_pay",
    "mitata": "flatten",
    "size-limit": "widget",
}


def measure(folder: Path) -> None:
    for name in EVERY:
        costs = []
        for megabytes in _MEGABYTES:
            (folder / "results").write_text(text := "".join(_enlarged(name, megabytes * 10**6)))
            costs.append(command(folder, "submit", "results", "--dry-run", "--json"))
        small, large = costs
        floor = floors.python(folder, _parser(name, text)("results"))
        tenth = f"a tenth of it {duration(small.amount)}, in {small.megabytes} MB"
        show(f"Reading {_MEGABYTES[1]} MB of {name}", large, floor, tenth)


def _parser(name: str, text: str) -> Callable[[str], floors.Step]:
    if name == "csv":
        return floors.parsing_csv
    return floors.parsing_json if OPENS_AS_JSON.match(text) else floors.splitting


def _enlarged(name: str, size: int) -> list[str]:
    def copies(text: str) -> list[str]:
        made, left = [], size
        while left > 0:
            made.append(text.replace(piece, f"{piece[:-1]}{len(made)}{piece[-1]}"))
            left -= len(made[-1])
        return made

    piece, text = _NAMES[name], EVERY[name]
    if name in JSON and name != "julia" and (entry := _list_entry(JSON[name], piece)):
        before, _, after = json.dumps(JSON[name]).partition(entry)
        return [before, ", ".join(copies(entry)), after]
    if name in ("csv", "callgrind"):
        start = text.index("fn=" if name == "callgrind" else piece)
        end = text.index("totals") if name == "callgrind" else len(text)
        return [text[:start], *copies(text[start:end]), text[end:]]
    return copies(text)


def _list_entry(value: Any, piece: str) -> str:
    """The JSON of the outermost list entry that holds the name, for formats that list their benchmarks."""
    if isinstance(value, list):
        return next((json.dumps(each) for each in value if piece in json.dumps(each)), "")
    inner = value.values() if isinstance(value, dict) else ()
    return next(filter(None, (_list_entry(each, piece) for each in inner)), "")
