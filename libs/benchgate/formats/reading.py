"""Finds result files, and reads them in whatever format they have."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from benchgate.errors import InvalidInput
from benchgate.formats import advice, harnesses
from benchgate.formats.document import OPENS_AS_JSON, Document, decode, naming, parse_document, parse_json
from benchgate.formats.merging import merge_outputs
from benchgate.formats.model import Output
from benchgate.formats.results import listed

_STANDARD_INPUT = "-"
# Folders also hold plots, pages and binaries, which are not worth opening.
_RESULT_SUFFIXES = {".json", ".jsonl", ".ndjson", ".txt", ".log", ".out", ".xml", ".csv", ".tsv", ".gz", ""}


def read_results(
    sources: Sequence[str],
    *,
    format_name: str | None = None,
    higher_is_better: bool = False,
    written_since: float | None = None,
) -> list[Output]:
    """Reads files, folders, globs and "-". Files older than `written_since` (unix time) are left out."""
    if not sources:
        raise InvalidInput('no results were named; give a file, a folder, a glob or "-"')
    chosen = _chosen_formats(format_name)
    outputs: list[Output] = []
    by_file: dict[str, list[Output]] = {}  # a file that two sources name is read once
    for source in dict.fromkeys(sources):
        if source == _STANDARD_INPUT:
            with naming("standard input"):
                outputs += _read(sys.stdin.buffer.read(), None, chosen, higher_is_better)
            continue
        with naming(source):
            files = {os.path.realpath(file[0]): file for file in _current_files(source, written_since)}
        for key, (path, in_folder) in files.items():
            if key not in by_file:
                with naming(str(path)):
                    by_file[key] = _read(path.read_bytes(), path, chosen, higher_is_better, in_folder)
                outputs += by_file[key]
        unread = [path for key, (path, _) in files.items() if not by_file[key]]
        if len(unread) == len(files):
            raise InvalidInput(f"{source}: {_why_none(unread, chosen)}")
        outputs[-1].left_out += listed("files without results in a known format", map(str, unread))
    with naming(", ".join(sources)):
        return _merged(outputs)


def read_captured(
    data: bytes, label: str, *, format_name: str | None = None, higher_is_better: bool = False
) -> list[Output]:
    """Reads what a harness printed. `label` stands for it in messages."""
    chosen = _chosen_formats(format_name)
    with naming(label):
        return _merged(_read(data, None, chosen, higher_is_better))


def result_files(sources: Sequence[str]) -> list[Path]:
    """Returns the files that these files, folders and globs name now. A source may name none."""
    return list(dict.fromkeys(path for source in sources for path, _ in _find_files(source)))


def _why_none(files: list[Path], chosen: list[str]) -> str:
    for path in files:
        with naming(str(path)):
            if cure := advice.about_known_output(parse_document(decode(path.read_bytes()), path, False)):
                return f"no file in it holds benchmark results: {path.name} {cure}"
    return f"no file in it holds benchmark results; {_expected(chosen)}"


def _merged(outputs: list[Output]) -> list[Output]:
    if not any(output.results for output in outputs):
        failures = "; ".join(output.failure for output in outputs if output.failure)
        raise InvalidInput(f"the harness failed before it gave any result: {failures}")
    return merge_outputs(outputs)


def _chosen_formats(format_name: str | None) -> list[str]:
    if format_name is None:
        return list(harnesses.FORMATS)
    if format_name not in harnesses.FORMATS:
        raise InvalidInput(f"unknown format {format_name!r}; expected one of {', '.join(harnesses.FORMATS)}")
    return [format_name]


@cache
def _reader(format_name: str) -> Callable[[Document], Iterable[Output]]:
    return resolve_name(f"{harnesses.__name__}.{harnesses.FORMATS[format_name].reader}")  # type: ignore[no-any-return]


def _current_files(source: str, written_since: float | None) -> list[tuple[Path, bool]]:
    files = list(_find_files(source))
    if not files:
        raise InvalidInput("no such file, or no result files in it; check the path")
    if written_since is not None:
        files = [(path, inside) for path, inside in files if path.stat().st_mtime >= written_since]
        if not files:
            raise InvalidInput("this run did not write it; check where the harness puts its results")
    return files


def _read(
    data: bytes, path: Path | None, chosen: list[str], higher_is_better: bool, optional: bool = False
) -> list[Output]:
    """Returns one input's outputs. An `optional` file may hold none, but must not be a damaged result file."""
    text = decode(data)
    if not text.strip():
        if optional and path and path.suffix != ".json":
            return []
        raise InvalidInput("is empty; check that the harness ran and wrote its results there")
    document = parse_document(text, path, higher_is_better, is_named=len(chosen) == 1)
    outputs: list[Output] = []
    for name in chosen:
        _, keys, phrases = harnesses.FORMATS[name]
        if (
            not (keys or phrases)
            or document.keys.intersection(keys)
            or any(map(document.log.__contains__, phrases))
        ):
            with naming(f"as {name}"):
                outputs += _reader(name)(document)
    if any(output.results or output.failure for output in outputs):
        if "" in [result.name.strip() for output in outputs for result in output.results]:
            raise InvalidInput("a benchmark has no name; give each one a name")
        return [output for output in outputs if output.results or output.failure]
    if OPENS_AS_JSON.match(text) and not document.json_values:
        parse_json(text)  # to raise its fault
    if optional:
        return []
    if outputs:
        raise InvalidInput("lists no benchmark results; check the harness's filter")
    if cure := advice.about_known_output(document):
        raise InvalidInput(cure)
    raise InvalidInput(f"holds no benchmark results in a known format; {_expected(chosen)}")


def _expected(chosen: list[str]) -> str:
    return advice.OTHER_TOOLS if len(chosen) > 1 else f"expected {chosen[0]}"


def _find_files(source: str) -> Iterator[tuple[Path, bool]]:
    """Yields each file, and whether it was only found inside a folder, where it need not hold results."""
    if source == _STANDARD_INPUT:
        return
    matches = [source] if os.path.lexists(source) else sorted(glob.glob(source, recursive=True))  # noqa: PTH207
    for path in map(Path, matches):
        if path.is_dir():
            yield from ((inside, True) for inside in _files_under(path))
        else:
            yield path, False


def _files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = Path(parent, name)
            # Valgrind ends its files' names with a process id.
            wanted = path.suffix.lower() in _RESULT_SUFFIXES or path.suffix[1:].isdigit()
            if wanted and not name.startswith(".") and path.is_file():
                yield path
