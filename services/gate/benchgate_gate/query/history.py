"""The HistoryService RPCs."""

from collections import Counter
from collections.abc import Iterator

import grpc

from benchgate.errors import InvalidInput
from benchgate.model.addresses import page_url
from benchgate.model.identity import repository_name
from benchgate.model.paging import page_of
from benchgate.model.patterns import matches, select
from benchgate.report.words import enum_word
from benchgate.runtime.decisions import record_decision
from benchgate.runtime.host import Host
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.history_pb2_grpc import HistoryServiceServicer, add_HistoryServiceServicer_to_server
from benchgate.v1.records_pb2 import JournalEntry
from benchgate.v1.trend_pb2 import FINDING_STATE_OPEN
from benchgate.v1.verdict_pb2 import Status
from benchgate_gate.query.deciding import prepare_blessing, prepare_exclusion
from benchgate_gate.query.exporting import export
from benchgate_gate.query.points import LineIndex
from benchgate_gate.query.series import series_history
from benchgate_gate.query.views import ScanIndex, Views

_LONGEST_WAIT_SECONDS = 900.0
_ANSWER_SECONDS = 0.5  # left of the caller's deadline, to say why there is no answer
_NAMES_SHOWN = 5

Read = pb.ListFindingsRequest | pb.ListBenchmarksRequest | pb.ListSeriesRequest


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_HistoryServiceServicer_to_server, History(host))


class History(HistoryServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._views = Views(host)

    def ListFindings(
        self, request: pb.ListFindingsRequest, context: grpc.ServicerContext
    ) -> pb.ListFindingsResponse:
        scan = self._scanned(request, context)[1].scan
        states = set(request.states)
        findings = [each for each in scan.findings if not states or each.state in states]
        page, token = page_of(findings, request, lambda finding: finding)
        response = pb.ListFindingsResponse(
            summary=scan.summary, findings=page, next_page_token=token, total_size=len(findings)
        )
        response.summary.url = page_url(
            "changes", {"repository": request.watch.repository, "branch": request.watch.branch}
        )
        return response

    def ListBenchmarks(
        self, request: pb.ListBenchmarksRequest, context: grpc.ServicerContext
    ) -> pb.ListBenchmarksResponse:
        index = self._scanned(request, context)[1]
        pattern = f"*{request.search.casefold()}*"
        found = [
            each for each in index.statuses if not request.search or matches(pattern, each[0].casefold())
        ]
        counts = Counter(status for _, status in found)
        found = [each for each in found if request.status in (0, each[1])]

        def show(entry: tuple[str, Status.ValueType]) -> pb.Benchmark:
            name, status = entry
            findings = [each for each in index.findings.get(name, ()) if each.state == FINDING_STATE_OPEN]
            return pb.Benchmark(name=name, status=status, series=index.series[name], open_findings=findings)

        page, token = page_of(found, request, show)
        return pb.ListBenchmarksResponse(
            summary=index.scan.summary,
            benchmarks=page,
            next_page_token=token,
            total_size=len(found),
            counts=pb.StatusCounts(**{enum_word(Status, status): count for status, count in counts.items()}),
        )

    def ListSeries(
        self, request: pb.ListSeriesRequest, context: grpc.ServicerContext
    ) -> pb.ListSeriesResponse:
        line, index = self._scanned(request, context)
        names = [request.name] if request.name in index.series else sorted(select(request.name, index.series))
        states = [
            each for name in names for each in index.series[name] if request.metric in ("", each.metric)
        ]
        if not states:
            raise InvalidInput(_nothing_matches(request, index, names))
        page, token = page_of(
            states, request, lambda state: series_history(self._store, line, index, state, request)
        )
        return pb.ListSeriesResponse(
            summary=index.scan.summary, series=page, next_page_token=token, total_size=len(states)
        )

    def Export(self, request: pb.ExportRequest, context: grpc.ServicerContext) -> Iterator[pb.ExportResponse]:
        return export(self._store, self._views.line(request.watch).plan, request.names)

    def Bless(self, request: pb.BlessRequest, context: grpc.ServicerContext) -> pb.BlessResponse:
        plan = self._views.line(request.watch).plan
        catalog = self._store.series.catalog(plan.repository)
        with self._store.journals.current(plan.repository) as journal:
            response = prepare_blessing(journal, plan, catalog.values(), request.blessing)
        record_decision(self._host, plan.repository, JournalEntry(blessing=response.blessing))
        return response

    def Exclude(self, request: pb.ExcludeRequest, context: grpc.ServicerContext) -> pb.ExcludeResponse:
        repository = repository_name(request.repository)
        with self._store.journals.current(repository) as journal:
            response = prepare_exclusion(journal, request.exclusion)
        record_decision(self._host, repository, JournalEntry(exclusion=response.exclusion))
        return response

    def _scanned(self, request: Read, context: grpc.ServicerContext) -> tuple[LineIndex, ScanIndex]:
        wait = min(_LONGEST_WAIT_SECONDS, context.time_remaining() - _ANSWER_SECONDS)
        return self._views.scanned(request.watch, request.allow_stale, wait)


def _nothing_matches(request: pb.ListSeriesRequest, index: ScanIndex, names: list[str]) -> str:
    summary = index.scan.summary
    if names:
        metrics = ", ".join(dict.fromkeys(each.metric for name in names for each in index.series[name]))
        return f"{request.name!r} has no metric {request.metric!r}; it has {metrics}"
    if not index.series:
        return f"{summary.repository} has no results on {summary.branch}; submit or import some first"
    wanted = request.name.casefold()
    alike = [name for name in index.series if wanted in name.casefold()] or list(index.series)
    return f"{request.name!r} matches no benchmark on {summary.branch}; they include {', '.join(alike[:_NAMES_SHOWN])}"
