"""`deno bench --json`."""

from collections.abc import Iterator
from urllib.parse import unquote

from msgspec import Struct

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output, Result
from benchgate.formats.namesakes import FILE, numbered
from benchgate.formats.provenance import platform_context, stated, stated_machine
from benchgate.formats.results import NANOSECONDS, failed, measured


class _Stats(Struct):
    avg: float | None


class _Failure(Struct, rename="camel"):
    exception_message: str | None = None


class _Outcome(Struct):
    ok: _Stats | None = None
    failed: _Failure | None = None


class _Bench(Struct):
    name: str
    results: list[_Outcome]
    origin: str = ""
    group: str | None = None


class _File(Struct):
    runtime: str  # "Deno/2.1.4 x86_64-unknown-linux-gnu"
    benches: list[_Bench]
    cpu: str | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("benches", "runtime"):
        if str(value["runtime"]).startswith("Deno/"):
            file = convert(value, _File)
            version, _, target = file.runtime.removeprefix("Deno/").partition(" ")
            yield Output(
                "deno",
                numbered(_result(bench, outcome) for bench in file.benches for outcome in bench.results),
                platform_context(target, target.partition("-")[0]),
                stated_machine(file.cpu),
                stated(deno=version),
            )


def _result(bench: _Bench, outcome: _Outcome) -> Result:
    # The path is absolute, so only the file's name is the same on every machine.
    path = unquote(bench.origin.removeprefix("file://"))
    name = " > ".join(filter(None, (path.rpartition("/")[2], bench.group, bench.name)))
    if outcome.ok:
        result = measured(name, "time", NANOSECONDS, outcome.ok.avg)
    else:
        result = failed(name, (outcome.failed and outcome.failed.exception_message) or "")
    result.source = ((FILE, path),)
    return result
