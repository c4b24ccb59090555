"""Calls about what is stored: a branch's findings and series, decisions about them, and single runs."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from benchgate.client.connection import ServiceClient
from benchgate.model.paging import MAX_PAGE_SIZE
from benchgate.model.reports import ScanReport
from benchgate.v1 import history_pb2 as pb
from benchgate.v1 import runs_pb2
from benchgate.v1.history_pb2_grpc import HistoryServiceStub
from benchgate.v1.records_pb2 import Blessing, Exclusion
from benchgate.v1.runs_pb2_grpc import RunServiceStub
from benchgate.v1.trend_pb2 import Watch

Request = TypeVar("Request", pb.ListFindingsRequest, pb.ListBenchmarksRequest, pb.ListSeriesRequest)
Page = TypeVar("Page", pb.ListFindingsResponse, pb.ListBenchmarksResponse, pb.ListSeriesResponse)


class HistoryClient(ServiceClient[HistoryServiceStub]):
    """Reads a branch's history, and records blessings and exclusions."""

    _host, _stub_class = "gate", HistoryServiceStub
    _seconds = 900.0  # a read may have to wait for the first scan of a large history

    def scan(self, watch: Watch) -> ScanReport:
        pages = self.pages(self.findings, pb.ListFindingsRequest(watch=watch))
        return ScanReport(pages[0].summary, [each for page in pages for each in page.findings])

    @staticmethod
    def pages(call: Callable[[Request], Page], request: Request) -> list[Page]:
        """Returns every page of one and the same scan. `call` is `findings`, `benchmarks` or `series`."""
        request.page_size = MAX_PAGE_SIZE
        pages = [call(request)]
        while pages[-1].next_page_token:
            request.page_token, request.allow_stale = pages[-1].next_page_token, True
            pages.append(call(request))
            if pages[-1].summary.scan_time != pages[0].summary.scan_time:
                request.page_token = ""
                pages = [call(request)]
        return pages

    def findings(self, request: pb.ListFindingsRequest) -> pb.ListFindingsResponse:
        return self._call(self._stub.ListFindings, request)

    def benchmarks(self, request: pb.ListBenchmarksRequest) -> pb.ListBenchmarksResponse:
        return self._call(self._stub.ListBenchmarks, request)

    def series(self, request: pb.ListSeriesRequest) -> pb.ListSeriesResponse:
        return self._call(self._stub.ListSeries, request)

    def overview(self, request: pb.GetOverviewRequest) -> pb.GetOverviewResponse:
        return self._call(self._stub.GetOverview, request)

    def compare(self, request: pb.CompareRequest) -> pb.CompareResponse:
        return self._call(self._stub.Compare, request)

    def compare_all(self, request: pb.CompareRequest) -> pb.CompareResponse:
        """Returns a comparison with the results of all its pages."""
        request.page_size = MAX_PAGE_SIZE
        whole = page = self.compare(request)
        # A branch may move meanwhile.
        request.old_commit, request.new_commit = whole.old.commit, whole.new.commit
        while page.next_page_token:
            request.page_token = page.next_page_token
            whole.results.extend((page := self.compare(request)).results)
        whole.next_page_token = ""
        return whole

    def refs(self, repository: str) -> pb.ListRefsResponse:
        return self._call(self._stub.ListRefs, pb.ListRefsRequest(repository=repository))

    def export(self, watch: Watch, names: Sequence[str] = ()) -> Iterator[pb.ExportResponse]:
        with self._client.calling(self._host):
            yield from self._stub.Export(pb.ExportRequest(watch=watch, names=names))

    def bless(self, watch: Watch, blessing: Blessing) -> pb.BlessResponse:
        return self._call(self._stub.Bless, pb.BlessRequest(watch=watch, blessing=blessing))

    def exclude(self, repository: str, exclusion: Exclusion) -> pb.ExcludeResponse:
        return self._call(self._stub.Exclude, pb.ExcludeRequest(repository=repository, exclusion=exclusion))


class RunClient(ServiceClient[RunServiceStub]):
    """Lists repositories, their runs, and a run's results, and reads profiles."""

    _host, _stub_class = "gate", RunServiceStub

    def repositories(self, request: runs_pb2.ListRepositoriesRequest) -> runs_pb2.ListRepositoriesResponse:
        return self._call(self._stub.ListRepositories, request)

    def runs(self, request: runs_pb2.ListRunsRequest) -> runs_pb2.ListRunsResponse:
        return self._call(self._stub.ListRuns, request)

    def results(self, request: runs_pb2.ListResultsRequest) -> runs_pb2.ListResultsResponse:
        return self._call(self._stub.ListResults, request)

    def profile(self, request: runs_pb2.GetProfileRequest) -> runs_pb2.GetProfileResponse:
        return self._call(self._stub.GetProfile, request)
