"""A comparison of two stored commits as a page."""

import math
from typing import Any, NamedTuple

from benchgate.model.conditions import factor_of
from benchgate.report import comparison_text
from benchgate.v1.history_pb2 import CompareResponse
from benchgate.v1.verdict_pb2 import Row

_HALF_WIDTH = 100
_LEAST_FACTOR, _MOST_FACTOR = 1.25, 4.0  # at the end of a bar


class Bar(NamedTuple):
    """A move and its noise, as lengths on a log scale. Worse is to the right."""

    move: float
    noise: float


def comparison_context(answer: CompareResponse) -> dict[str, Any]:
    """Returns what compare.html needs."""
    factors = (factor_of(each.row.baseline, each.row.value) for each in answer.results if each.row.baseline)
    longest = min(max([_LEAST_FACTOR, *factors]), _MOST_FACTOR)

    def length(factor: float) -> float:
        return round(_HALF_WIDTH * min(math.log(factor, longest), 1), 1)

    def bars(row: Row) -> Bar:
        side = 1 if (row.value > row.baseline) == row.lower_is_better else -1
        return Bar(side * length(factor_of(row.baseline, row.value)), length(1 + row.noise_percent / 100))

    return {
        "headline": comparison_text.comparison_headline(answer),
        "groups": comparison_text.comparison_groups(answer),
        "notes": list(comparison_text.comparison_notes(answer)),
        "compared_cells": comparison_text.compared_cells,
        "side_name": comparison_text.side_name,
        "bars": bars,
    }
