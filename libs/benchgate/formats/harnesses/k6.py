"""k6's summary, as `--summary-export` writes it or as `handleSummary` gets it."""

import re
from collections.abc import Iterator
from typing import Any

from benchgate.formats.document import Document, convert, naming
from benchgate.formats.model import Output, Result
from benchgate.formats.open_units import open_unit
from benchgate.formats.results import BYTES, MILLISECONDS, PER_SECOND, listed, measured
from benchgate.model.directions import HIGHER, Direction, direction_of_rate
from benchgate.model.units import metric_name

# The load that was asked for, traffic that grows with the rate, and phases that take a few microseconds or none.
_LEFT_OUT = re.compile(
    r"vus(_max)?|(browser_)?data_(sent|received)|http_req_(blocked|connecting|tls_handshaking|sending|receiving)"
)
_WORK = ("http_reqs", "iterations")
# The export does not say which trends are times.
_TIMED = re.compile(
    r"http_req_waiting|ws_(connecting|ping)|browser_web_vital_(?!cls).*|.*(duration|latency|time|_ms)"
)
_PERCENTILE = re.compile(r"p\(([\d.]+)\)")


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("metrics"):
        metrics = value["metrics"]
        if not isinstance(metrics, dict) or (
            "root_group" not in value and "iteration_duration" not in metrics
        ):
            continue
        results: list[Result] = []
        left_out = []
        for name, fields in sorted(convert(metrics, dict[str, dict[str, Any]]).items()):
            if _LEFT_OUT.fullmatch(stem := name.partition("{")[0]):
                left_out.append(stem)
                continue
            with naming(name):
                results += _results(name, stem, fields, document.higher_is_better)
        yield Output("k6", results, left_out=listed("metrics of the load and the network", left_out))


def _results(name: str, stem: str, fields: dict[str, Any], higher_is_better: bool) -> Iterator[Result]:
    given = fields.get("values", {key: each for key, each in fields.items() if key != "thresholds"})
    numbers = convert(given, dict[str, float | None])
    if "passes" in numbers:  # the share of samples that were true, whatever that means
        share = numbers.get("rate", numbers.get("value"))
        unit = open_unit("%", higher_is_better, stem)
        unit = unit.directed(HIGHER) if stem in ("checks", "checks_succeeded") else unit
        yield measured(name, unit.metric, unit, share and 100 * share)
    elif "rate" in numbers:
        lower = direction_of_rate(metric_name(stem)).lower_is_better or stem == "dropped_iterations"
        unit = PER_SECOND.directed(
            Direction(lower, is_guess=not (lower or stem in _WORK or higher_is_better))
        )
        yield measured(name, "rate" if lower else "throughput", unit, numbers["rate"])
    else:
        is_time = fields.get("contains") == "time" or _TIMED.fullmatch(stem)
        is_data = fields.get("contains") == "data"
        unit = MILLISECONDS if is_time else BYTES if is_data else open_unit("", higher_is_better, stem)
        for key, number in numbers.items():
            if key in ("med", "value"):
                yield measured(name, unit.metric, unit, number)
            elif percentile := _PERCENTILE.fullmatch(key):
                yield measured(name, metric_name(f"{unit.metric} p{percentile[1]}"), unit, number)
            elif key == "avg" and "med" not in numbers:
                yield measured(name, f"{unit.metric}_mean", unit, number)
