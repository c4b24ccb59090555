"""Reads the histories that a report's charts are drawn from."""

from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.v1.history_pb2 import ListSeriesRequest, SeriesHistory
from benchgate.v1.trend_pb2 import ScanSummary


def history_of(
    client: HistoryClient, request: ListSeriesRequest, series_id: int, unit: str
) -> tuple[SeriesHistory, ScanSummary] | None:
    """The history that holds the series; else the benchmark's on another machine, if the branch has any."""
    try:
        answer = client.series(request)
    except InvalidInput:
        return None
    alike = [each for each in answer.series if (each.state.name, each.state.unit) == (request.name, unit)]
    own = [each for each in alike if any(series_id in track.series_ids for track in each.state.tracks)]
    return ((own or alike)[0], answer.summary) if alike else None
