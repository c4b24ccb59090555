"""Reads result files of any format."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.document import OPENS_AS_JSON, Document, naming, parse_document
from benchgate.formats.files import STANDARD_INPUT, decode, find_files, result_files
from benchgate.formats.harnesses import Reader, console_hint, readers
from benchgate.formats.json_values import broken_json, parse_json
from benchgate.formats.merging import merge_outputs
from benchgate.formats.model import Output

__all__ = ["format_names", "read_captured", "read_results", "result_files"]


def format_names() -> list[str]:
    return list(readers())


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
    chosen = _chosen_readers(format_name)
    outputs: list[Output] = []
    by_file: dict[str, list[Output]] = {}  # a file that two sources name is read once
    for source in dict.fromkeys(sources):
        if source == STANDARD_INPUT:
            with naming("standard input"):
                outputs += _read(sys.stdin.buffer.read(), None, chosen, higher_is_better)
            continue
        with naming(source):
            files = {os.path.realpath(file[0]): file for file in _current_files(source, written_since)}
        for key, (path, in_folder) in files.items():
            if key not in by_file:
                with naming(str(path)):
                    by_file[key] = _read(
                        path.read_bytes(), path, chosen, higher_is_better, optional=in_folder
                    )
                outputs += by_file[key]
        if not any(map(by_file.get, files)):
            raise InvalidInput(f"{source}: no file in it holds benchmark results; {_known_formats(chosen)}")
    with naming(", ".join(sources)):
        return _merged(outputs)


def read_captured(
    data: bytes, label: str, *, format_name: str | None = None, higher_is_better: bool = False
) -> list[Output]:
    """Reads what a harness printed. `label` stands for it in messages."""
    chosen = _chosen_readers(format_name)
    with naming(label):
        return _merged(_read(data, None, chosen, higher_is_better))


def _merged(outputs: list[Output]) -> list[Output]:
    if not any(output.results for output in outputs):
        failures = "; ".join(output.failure for output in outputs if output.failure)
        raise InvalidInput(f"the harness failed before it gave any result: {failures}")
    return merge_outputs(outputs)


def _chosen_readers(format_name: str | None) -> dict[str, Reader]:
    if format_name is None:
        return readers()
    if format_name not in readers():
        raise InvalidInput(f"unknown format {format_name!r}; {_known_formats(readers())}")
    return {format_name: readers()[format_name]}


def _current_files(source: str, written_since: float | None) -> list[tuple[Path, bool]]:
    files = list(find_files(source))
    if not files:
        raise InvalidInput("no such file, or no result files in it; check the path")
    if written_since is not None:
        files = [(path, inside) for path, inside in files if path.stat().st_mtime >= written_since]
        if not files:
            raise InvalidInput("this run did not write it; check where the harness puts its results")
    return files


def _read(
    data: bytes,
    path: Path | None,
    chosen: dict[str, Reader],
    higher_is_better: bool,
    *,
    optional: bool = False,
) -> list[Output]:
    """An `optional` file may hold no results, but must not be a damaged result file."""
    text = decode(data)
    if not text.strip():
        if optional and path and path.suffix != ".json":
            return []
        raise InvalidInput("is empty; check that the harness ran and wrote its results there")
    document = parse_document(text, path, higher_is_better)
    outputs: list[Output] = []
    for name, read in chosen.items():
        with naming(f"as {name}"):
            outputs += read(document)
    if any(output.results or output.failure for output in outputs):
        if any(not result.name.strip() for output in outputs for result in output.results):
            raise InvalidInput("a benchmark has no name; give each one a name")
        return [output for output in outputs if output.results or output.failure]
    _refuse_broken_json(document)
    if optional:
        return []
    if outputs:
        raise InvalidInput("lists no benchmark results; check the harness's filter")
    if advice := console_hint(document.log):
        raise InvalidInput(f"holds only a summary for people; {advice}, and submit that file")
    raise InvalidInput(f"holds no benchmark results in a known format; {_known_formats(chosen)}")


def _refuse_broken_json(document: Document) -> None:
    if OPENS_AS_JSON.match(document.text) and not document.json_values:
        try:
            parse_json(document.text)
        except ValueError as error:
            raise broken_json(error) from error


def _known_formats(chosen: dict[str, Reader]) -> str:
    return f"expected {'one of ' if len(chosen) > 1 else ''}{', '.join(chosen)}"
