"""The HistoryService RPCs: a branch's findings, benchmarks and series, and decisions about them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import grpc

from benchgate.errors import BenchgateError, InvalidInput, Unavailable
from benchgate.model.addresses import page_url
from benchgate.model.families import natural_order, version_order
from benchgate.model.identity import repository_name
from benchgate.model.paging import page_of
from benchgate.model.patterns import searching, select
from benchgate.model.reports import range_of
from benchgate.report.words import enum_word
from benchgate.runtime.decisions import record_decision
from benchgate.runtime.host import Host
from benchgate.v1 import history_pb2 as pb
from benchgate.v1.history_pb2_grpc import HistoryServiceServicer, add_HistoryServiceServicer_to_server
from benchgate.v1.records_pb2 import JournalEntry
from benchgate.v1.trend_pb2 import CONDITION_GONE, FINDING_STATE_OPEN, Condition, ScanSummary
from benchgate.v1.verdict_pb2 import Status
from benchgate_gate.query.comparing import Comparer, cause_of
from benchgate_gate.query.decisions import prepare_blessing, prepare_exclusion
from benchgate_gate.query.exporting import export
from benchgate_gate.query.points import LineIndex
from benchgate_gate.query.scan_index import Entry, ScanIndex
from benchgate_gate.query.series import add_siblings, series_history
from benchgate_gate.query.views import Views

_LONGEST_WAIT_SECONDS = 900.0
_SHORT_WAIT_SECONDS = 30.0  # where there is an answer without the scan
_ANSWER_SECONDS = 0.5  # left of the caller's deadline, to say why there is no answer
_NAMES_SHOWN = 5
_UNDECIDED_SHOWN = 6

Read = (
    pb.ListFindingsRequest
    | pb.ListBenchmarksRequest
    | pb.ListSeriesRequest
    | pb.GetOverviewRequest
    | pb.CompareRequest
)


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_HistoryServiceServicer_to_server, History(host))


class History(HistoryServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._views = Views(host)
        self._comparer = Comparer(host.store)

    def ListFindings(
        self, request: pb.ListFindingsRequest, context: grpc.ServicerContext
    ) -> pb.ListFindingsResponse:
        line, index = self._scanned(request, context)
        states = set(request.states)
        findings = [each for each in index.scan.findings if not states or each.state in states]
        page, token = page_of(findings, request, lambda finding: finding)
        response = pb.ListFindingsResponse(
            summary=_summary(line, index), findings=page, next_page_token=token, total_size=len(findings)
        )
        response.summary.url = page_url(
            "changes", {"repository": request.watch.repository, "branch": request.watch.branch}
        )
        return response

    def ListBenchmarks(
        self, request: pb.ListBenchmarksRequest, context: grpc.ServicerContext
    ) -> pb.ListBenchmarksResponse:
        line, index = self._scanned(request, context)
        found = index.entries
        if search := request.search.strip():
            is_found = searching(search)
            found = [each for each in found if is_found(each.name)]
        statuses = Counter(each.status for each in found)
        conditions = Counter(each.condition for each in found)
        if request.status:
            found = [each for each in found if each.status == request.status]
        if request.condition:
            found = [each for each in found if each.condition == request.condition]
        lists_all = search or request.all or request.condition == CONDITION_GONE
        listed = found if lists_all else [each for each in found if not each.is_long_gone]

        def show(entry: Entry) -> pb.Benchmark:
            findings = index.findings.get(entry.name, ())
            return pb.Benchmark(
                name=entry.name,
                status=entry.status,
                condition=entry.condition,
                series=index.series[entry.name],
                open_findings=[each for each in findings if each.state == FINDING_STATE_OPEN],
            )

        page, token = page_of(listed, request, show)
        return pb.ListBenchmarksResponse(
            summary=_summary(line, index),
            benchmarks=page,
            next_page_token=token,
            total_size=len(listed),
            counts=pb.StatusCounts(
                **{enum_word(Status, status): count for status, count in statuses.items()}
            ),
            conditions={enum_word(Condition, each): count for each, count in conditions.items()},
            hidden_count=len(found) - len(listed),
        )

    def ListSeries(
        self, request: pb.ListSeriesRequest, context: grpc.ServicerContext
    ) -> pb.ListSeriesResponse:
        line, index = self._scanned(request, context)
        names = _selected(request.name, index)
        if not names and request.explain and _summary(line, index).outdated:  # it may be newer than the scan
            request.allow_stale = False
            try:
                line, index = self._scanned(request, context, _SHORT_WAIT_SECONDS)
            except BenchgateError as error:
                raise Unavailable(
                    f"{request.name!r} is not yet scanned, or does not exist; try again"
                ) from error
            names = _selected(request.name, index)
        states = [
            each for name in names for each in index.series[name] if request.metric in ("", each.metric)
        ]
        if not states:
            raise InvalidInput(_nothing_matches(request, index, names))
        page, token = page_of(
            states, request, lambda state: series_history(self._store, line, index, state, request)
        )
        response = pb.ListSeriesResponse(
            summary=_summary(line, index),
            series=page,
            next_page_token=token,
            total_size=len(states),
            tags=line.tags,
        )
        if request.siblings and page and len(names) == 1:
            add_siblings(self._store, line, index, response)
        return response

    def GetOverview(
        self, request: pb.GetOverviewRequest, context: grpc.ServicerContext
    ) -> pb.GetOverviewResponse:
        line, index = self._scanned(request, context)
        tip = index.scan.summary.tip
        # After a force-push, or once older ancestry has come, the scan's positions are not the line's.
        trends = index.scan.trends if line.plan.line.positions.get(tip.commit) == tip.position else []
        return pb.GetOverviewResponse(
            summary=_summary(line, index),
            trends=trends,
            commits=line.commits_at(sorted({position for each in trends for position in each.positions})),
            tags=line.tags,
            undecided=index.undecided[:_UNDECIDED_SHOWN],
            undecided_count=len(index.undecided),
            noisiest=index.noisiest,
        )

    def Compare(self, request: pb.CompareRequest, context: grpc.ServicerContext) -> pb.CompareResponse:
        line = self._views.line(request.watch)
        compared = self._comparer.compare(request, line.plan)
        response, rows, columns, index = pb.CompareResponse(), compared.rows, compared.columns, None
        response.CopyFrom(compared.summary)
        if request.search:
            is_found = searching(request.search)
            columns = [each for each in columns if is_found(rows.keys[each][0])]
        old, new = (line.plan.line.positions.get(side.commit, -1) for side in (response.old, response.new))
        with suppress(BenchgateError):  # the figures do not depend on the scan
            index = self._scanned(request, context, _SHORT_WAIT_SECONDS)[1]

        def show(column: int) -> pb.ComparedResult:
            row = rows.row(column)
            result = pb.ComparedResult(row=row, is_on_branch=bool(index and row.name in index.series))
            if index and min(old, new) >= 0 and (finding := cause_of(row, index, old, new)):
                result.cause.CopyFrom(range_of(finding))
                if old < new:
                    result.acceptance.CopyFrom(finding.acceptance)
            return result

        page, response.next_page_token = page_of(columns, request, show)
        response.results.extend(page)
        response.total_size = len(columns)
        return response

    def ListRefs(self, request: pb.ListRefsRequest, context: grpc.ServicerContext) -> pb.ListRefsResponse:
        with self._store.journals.current(repository_name(request.repository)) as journal:
            tags = [each for each in journal.tags.values() if journal.has_runs(each.commit)]
            return pb.ListRefsResponse(
                default_branch=journal.default_branch,
                branches=journal.branches(),
                tags=sorted(tags, key=lambda each: version_order(each.name), reverse=True),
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

    def _scanned(
        self, request: Read, context: grpc.ServicerContext, longest_wait: float = _LONGEST_WAIT_SECONDS
    ) -> tuple[LineIndex, ScanIndex]:
        wait = 0 if request.no_wait else min(longest_wait, context.time_remaining() - _ANSWER_SECONDS)
        line, index = self._views.scanned(request.watch, request.allow_stale, wait)
        return line, index.on_machine(request.machine)


def _summary(line: LineIndex, index: ScanIndex) -> ScanSummary:
    summary, plan = ScanSummary(), line.plan
    summary.CopyFrom(index.scan.summary)
    summary.outdated = index.scan.journal_version < plan.journal_version and not plan.is_answered_by(
        index.scan
    )
    return summary


def _selected(name: str, index: ScanIndex) -> list[str]:
    return [name] if name in index.series else sorted(select(name.strip(), index.series), key=natural_order)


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
