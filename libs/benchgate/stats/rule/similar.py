"""The runs on main that were most like the candidate's. They were probably made on the same kind of machine."""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.stats.rule.track import WINDOW

SIMILAR_RUNS = 5
# A row that is further off than this many noise widths, or missing, just counts as different.
DIFFERENT = 4
# Of runs that are equally alike, the newer one wins.
TIE_BREAK = 1e-6


def similar_runs(history: Floats, candidate: Floats, noise: Floats, voters: Bools) -> Ints:
    """[nearest, runs, series]: how many runs back they are. No row has a say in picking its own excuse."""
    newest_first = history[::-1][:WINDOW, None]
    unlike = np.fmin(np.abs(newest_first - candidate) / noise, DIFFERENT) * voters
    others = unlike.sum(axis=2, keepdims=True) - unlike + TIE_BREAK * np.arange(len(unlike))[:, None, None]
    nearest = min(SIMILAR_RUNS, len(unlike))
    return np.argpartition(others, nearest - 1, axis=0)[:nearest]
