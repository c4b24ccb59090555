"""Calls about a history branch: its findings, series and export, and decisions about it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from benchgate.client.connection import Client, retried
from benchgate.model.paging import MAX_PAGE_SIZE
from benchgate.model.reports import ScanReport
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.history_pb2_grpc import HistoryServiceStub
from benchgate.v1.records_pb2 import Blessing, Exclusion
from benchgate.v1.trend_pb2 import Watch

# A read may have to wait for the first scan of a large history.
_SCAN_SECONDS = 900.0

Request = TypeVar("Request", pb.ListFindingsRequest, pb.ListBenchmarksRequest, pb.ListSeriesRequest)
Page = TypeVar("Page", pb.ListFindingsResponse, pb.ListBenchmarksResponse, pb.ListSeriesResponse)


class HistoryClient:
    def __init__(self, client: Client) -> None:
        self._client = client

    def scan(self, watch: Watch) -> ScanReport:
        pages = self.pages(self.findings, pb.ListFindingsRequest(watch=watch))
        return ScanReport(pages[0].summary, [each for page in pages for each in page.findings])

    @staticmethod
    def pages(call: Callable[[Request], Page], request: Request) -> list[Page]:
        """Every page of one and the same scan. `call` is `findings`, `benchmarks` or `series`."""
        request.page_size = MAX_PAGE_SIZE
        pages = [call(request)]
        while pages[-1].next_page_token:
            request.page_token, request.allow_stale = pages[-1].next_page_token, True
            pages.append(call(request))
            if pages[-1].summary.scan_time != pages[0].summary.scan_time:
                request.page_token = ""
                pages = [call(request)]
        return pages

    @retried
    def findings(self, request: pb.ListFindingsRequest) -> pb.ListFindingsResponse:
        with self._calling() as service:
            return service.ListFindings(request, timeout=_SCAN_SECONDS)

    @retried
    def benchmarks(self, request: pb.ListBenchmarksRequest) -> pb.ListBenchmarksResponse:
        with self._calling() as service:
            return service.ListBenchmarks(request, timeout=_SCAN_SECONDS)

    @retried
    def series(self, request: pb.ListSeriesRequest) -> pb.ListSeriesResponse:
        with self._calling() as service:
            return service.ListSeries(request, timeout=_SCAN_SECONDS)

    def export(self, watch: Watch, names: Sequence[str] = ()) -> Iterator[pb.ExportResponse]:
        with self._calling() as service:
            yield from service.Export(pb.ExportRequest(watch=watch, names=names))

    @retried
    def bless(self, watch: Watch, blessing: Blessing) -> pb.BlessResponse:
        with self._calling() as service:
            return service.Bless(pb.BlessRequest(watch=watch, blessing=blessing), timeout=_SCAN_SECONDS)

    @retried
    def exclude(self, repository: str, exclusion: Exclusion) -> pb.ExcludeResponse:
        with self._calling() as service:
            request = pb.ExcludeRequest(repository=repository, exclusion=exclusion)
            return service.Exclude(request, timeout=_SCAN_SECONDS)

    @contextmanager
    def _calling(self) -> Iterator[HistoryServiceStub]:
        with self._client.calling("gate") as channel:
            yield HistoryServiceStub(channel)
