"""Puts the values of runs into one matrix, with a column for each track."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchgate.stats import columns as column_statistics
from benchgate.stats.evidence import Floats, Ints
from benchgate_analysis.columns import Columns
from benchgate_analysis.runs import MeasuredRun
from benchgate_analysis.watcher.layout import Track


def fill_matrix(tracks: Sequence[Track], runs: Sequence[MeasuredRun], tip: int) -> Floats:
    """Each machine has rows of its own, one for each commit that it measured, so a large pool wastes none."""
    places = Columns(
        {key: column for column, track in enumerate(tracks) for key in track.series_ids}, len(tracks)
    )
    machines, machine_of = np.unique(
        np.array([track.environment.id for track in tracks], np.uint64), return_inverse=True
    )
    at_commit: dict[int, list[tuple[Ints, Floats]]] = defaultdict(list)
    for run in runs:
        at_commit[tip - run.distance].append((places.of(run.results.series), run.results.values))
    measured = np.zeros((len(at_commit), len(machines)), np.bool_)
    for index, parts in enumerate(at_commit.values()):
        for columns, _ in parts:
            measured[index, machine_of[columns]] = True

    row_of = np.cumsum(measured, axis=0) - 1
    values = np.full((row_of.max(initial=-1) + 1, len(tracks)), np.nan)
    for index, parts in enumerate(at_commit.values()):
        columns, points = parts[0] if len(parts) == 1 else _medians(parts)
        values[row_of[index, machine_of[columns]], columns] = points

    positions = np.fromiter(at_commit, np.int64)
    rows = [positions[measured[:, machine]] for machine in range(len(machines))]
    known = ~np.isnan(values)
    newest = (
        (len(values) - 1 - known[::-1].argmax(axis=0)) if len(values) else np.zeros(len(tracks), np.int64)
    )
    for column, (track, count) in enumerate(zip(tracks, known.sum(axis=0).tolist(), strict=True)):
        track.rows, track.count = rows[machine_of[column]], count
        track.cells = values[: len(track.rows), column]
        track.last = int(track.rows[newest[column]]) if count else -1
    return values


def _medians(parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    """Several runs of one commit are one point."""
    columns = np.unique(np.concatenate([own for own, _ in parts]))
    stacked = np.full((len(parts), len(columns)), np.nan)
    for row, (own, values) in enumerate(parts):
        stacked[row, np.searchsorted(columns, own)] = values
    return columns, column_statistics.median(stacked)
