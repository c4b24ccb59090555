"""The HistoryService RPCs: a branch's findings, benchmarks and series, and decisions about them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import grpc
import numpy as np

from benchgate.errors import InvalidInput
from benchgate.history.suspects import describe_suspect
from benchgate.history.watch import WatchPlan
from benchgate.model.addresses import page_url
from benchgate.model.identity import repository_name
from benchgate.model.paging import page_of
from benchgate.model.patterns import matches, select
from benchgate.model.reports import is_stop
from benchgate.report.words import enum_word
from benchgate.runtime.decisions import record_decision
from benchgate.runtime.host import Host
from benchgate.stats.trend import HeldBack, SeriesTrend, Suite, strongest_suspect
from benchgate.store import Store
from benchgate.v1 import history_pb2 as pb
from benchgate.v1 import trend_pb2
from benchgate.v1.history_pb2_grpc import HistoryServiceServicer, add_HistoryServiceServicer_to_server
from benchgate.v1.records_pb2 import JournalEntry
from benchgate.v1.trend_pb2 import FINDING_STATE_OPEN
from benchgate.v1.verdict_pb2 import Status
from benchgate_gate.query.decisions import prepare_blessing, prepare_exclusion
from benchgate_gate.query.exporting import export
from benchgate_gate.query.points import LineIndex
from benchgate_gate.query.views import ScanIndex, Views

_LONGEST_WAIT_SECONDS = 900.0
_ANSWER_SECONDS = 0.5  # left of the caller's deadline, to say why there is no answer
_NAMES_SHOWN = 5

Read = pb.ListFindingsRequest | pb.ListBenchmarksRequest | pb.ListSeriesRequest

# People point at recent changes, and the rank test's cost grows with the square.
_EXPLAINED_POINTS = 200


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
            states, request, lambda state: _series_history(self._store, line, index, state, request)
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
        wait = (
            0 if request.no_wait else min(_LONGEST_WAIT_SECONDS, context.time_remaining() - _ANSWER_SECONDS)
        )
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


def _series_history(
    store: Store,
    line: LineIndex,
    index: ScanIndex,
    state: trend_pb2.SeriesState,
    request: pb.ListSeriesRequest,
) -> pb.SeriesHistory:
    ids = {key for track in state.tracks for key in track.series_ids}
    findings = [
        each
        for each in index.findings.get(state.name, ())
        if any(move.series_id in ids for move in each.moves)
    ]
    history = pb.SeriesHistory(
        state=state,
        points=line.read(store, [track.series_ids for track in state.tracks]),
        findings=sorted(findings, key=lambda each: each.likeliest.position),
    )
    plan = line.plan
    testbed = next(
        each.testbed for each in index.scan.summary.environments if each.id == state.tracks[0].environment_id
    )
    for each in plan.blessings:
        if each.covers(state.name, state.metric, testbed):
            history.blessings.add(place=plan.line.place(each.place), signature=each.blessing.signature)
    if request.explain and (suspect := _largest_suspect(plan, history)):
        history.suspect.CopyFrom(suspect)
    if request.commit_limit:
        _keep_newest(history.points, request.commit_limit)
    return history


def _largest_suspect(plan: WatchPlan, history: pb.SeriesHistory) -> trend_pb2.Suspect | None:
    """Returns the largest change that is no finding: one held back, or one seen since the last finding."""
    tracks = history.state.tracks
    suspects = [track.suspect for track in tracks if track.HasField("suspect")]
    track, points = tracks[0], history.points[0]
    changes = [each for each in history.findings if not is_stop(each)]
    since = max(
        [0, *(each.latest.position for each in changes), *(each.place.position for each in history.blessings)]
    )
    positions = np.array(points.positions, np.int64)
    kept = np.flatnonzero(positions >= since)[-_EXPLAINED_POINTS:]
    if track.HasField("level") and len(kept):
        suite = Suite(
            np.array(points.values)[kept, None],
            np.array([history.state.lower_is_better]),
            np.array([track.absolute_floor]),
            np.array([track.relative_floor if track.HasField("relative_floor") else np.nan]),
            np.zeros(1, np.int64),
        )
        seen = strongest_suspect(suite, 0, SeriesTrend(level=track.level, noise=track.noise))
        # Where the detector has looked at the same commits, its own reason is the true one.
        if seen and (
            seen.reason == HeldBack.TOO_RECENT or all(each.place.position < since for each in suspects)
        ):
            suspects.append(describe_suspect(seen, plan.line, positions[kept]))
    return max(suspects, key=_size, default=None)


def _size(suspect: trend_pb2.Suspect) -> tuple[bool, float]:
    """Returns a sort key. A blessed change ranks last, since it is listed with its blessing."""
    size = abs(suspect.after / suspect.before - 1) if suspect.before else math.inf
    return suspect.reason != trend_pb2.HELD_BACK_BLESSED, size


def _keep_newest(tracks: Sequence[pb.Points], limit: int) -> None:
    oldest = min(sorted({position for points in tracks for position in points.positions})[-limit:], default=0)
    for points in tracks:
        start = int(np.searchsorted(points.positions, oldest))
        for field in pb.Points.DESCRIPTOR.fields:
            del getattr(points, field.name)[:start]
