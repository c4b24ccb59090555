"""Reads the histories that other tools keep."""

import re
from itertools import pairwise
from pathlib import Path

from benchgate.errors import InvalidInput
from benchgate.formats.document import OPENS_AS_JSON, decode, naming
from benchgate.formats.harnesses.csv import has_result_columns
from benchgate.formats.histories.csv import read_long, read_wide, write_long_csv
from benchgate.formats.model import Output
from benchgate.formats.reading import read_results
from benchgate.formats.tables import COMMIT_COLUMNS, column_key, read_table

__all__ = ["read_history", "write_long_csv"]

# The action can also keep the same object as plain JSON.
_DATA_JS = re.compile(r'\s*(?:window\.BENCHMARK_DATA\s*=|(?=\{\s*"(?:lastUpdate|repoUrl|entries)"))')


def read_history(path: str, *, higher_is_better: bool = False) -> list[list[Output]]:
    """Returns the recorded runs, oldest first. Every output has `origin.commit`; runs may share a commit."""
    runs = None
    with naming(path):
        file = Path(path) / "data.js" if (Path(path) / "data.js").is_file() else Path(path)
        if file.exists() and not file.is_dir():
            runs = _read_file(decode(file.read_bytes()), higher_is_better)
    if runs is None:
        runs = _runs_of(read_results([path], higher_is_better=higher_is_better))
    if not runs:
        raise InvalidInput(
            f"{path}: holds no results that name their commit; store one run with `benchgate submit`"
        )
    return runs


def _read_file(text: str, higher_is_better: bool) -> list[list[Output]] | None:
    """Returns the runs in data.js or CSV. None for other JSON, whose results each name their own commit."""
    if not text.strip():
        raise InvalidInput("is empty; export the history again")
    if opening := _DATA_JS.match(text):
        from benchgate.formats.histories.data_js import read_data_js  # with ten harnesses' readers

        return read_data_js(text[opening.end() :], higher_is_better)
    if OPENS_AS_JSON.match(text):
        return None
    table = read_table(text, lambda keys: len(keys) > 1 and not keys.isdisjoint(COMMIT_COLUMNS))
    if table is None:
        raise InvalidInput(
            "is not a known history; give data.js, an asv results folder, a Conbench export, "
            "or CSV whose header has a `commit` column"
        )
    read = read_long if has_result_columns(set(map(column_key, table.header))) else read_wide
    runs = read(table, higher_is_better)
    if not runs:
        raise InvalidInput("has no row with a value; export the history again")
    # The rows' order stands, since a commit can be measured late, unless it plainly runs backwards.
    times = [_time(run) for run in runs]
    backwards = (
        all(times) and all(later <= earlier for earlier, later in pairwise(times)) and len(set(times)) > 1
    )
    return runs[::-1] if backwards else runs


def _runs_of(outputs: list[Output]) -> list[list[Output]]:
    runs: dict[tuple[str, str], list[Output]] = {}
    for output in outputs:
        if output.origin and output.origin.commit:
            runs.setdefault((output.origin.commit, output.origin.run_id), []).append(output)
    return sorted(runs.values(), key=_time)


def _time(run: list[Output]) -> float:
    return min((output.origin.unix_time or 0.0) if output.origin else 0.0 for output in run)
