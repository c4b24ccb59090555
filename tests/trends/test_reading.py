"""The paged reads, and export."""

import pytest

from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.formats.model import Result
from benchgate.v1.history_pb2 import ListBenchmarksRequest, ListSeriesRequest
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import STATUS_STABLE
from tests.support.runs import edge, new_repository, timing, upload


def test_benchmarks_are_counted_once_searched_and_paged(main, client):
    for number in range(24):
        size = Result("Parse", "memory", "B", True, 100.0 if number < 12 else 200.0)
        results = [size, *(timing(name, 1.0) for name in ("Parse", "ParseBig", "Render"))]
        results += [timing("Young", 1.0)] * (number > 20)
        client.submit(
            [upload(main.repository, f"c{number}", results)],
            [edge(f"c{number}", number and f"c{number - 1}")],
        )

    def listed(**fields):
        return HistoryClient(client).benchmarks(
            ListBenchmarksRequest(watch=Watch(repository=main.repository), **fields)
        )

    first = listed(page_size=3)
    rest = listed(page_size=3, page_token=first.next_page_token)
    assert [each.name for each in (*first.benchmarks, *rest.benchmarks)] == [
        "Parse",
        "ParseBig",
        "Render",
        "Young",
    ]
    assert (first.counts.regressed, first.counts.stable, first.counts.insufficient) == (1, 2, 1)
    assert (rest.next_page_token, first.benchmarks[0].open_findings[0].metric) == ("", "memory")
    assert [each.name for each in listed(search="pARSE", status=STATUS_STABLE).benchmarks] == ["ParseBig"]
    with pytest.raises(InvalidInput, match="page token"):
        listed(page_token="-1")


def test_history_shows_the_overwriting_value_and_only_the_newest_commits(main, client):
    main.grow(6, ("box", "box1"), noise=0, run={"run_id": "job"}, parse=1.0)
    again = main.run("c4", {"parse": 5.0}, noise=0, run_id="job")
    again.header.on_collision = ON_COLLISION_OVERWRITE
    client.submit([again])
    request = ListSeriesRequest(watch=Watch(repository=main.repository), name="parse", commit_limit=3)
    (series,) = HistoryClient(client).series(request).series
    assert [list(points.commits) for points in series.points] == [["c3", "c5"], ["c4"]]
    assert (series.points[1].values, series.points[1].run_ids, series.truncated) == ([5.0], ["job"], True)
    request.commit_limit = 6
    assert not HistoryClient(client).series(request).series[0].truncated


def test_import_reads_an_export_back(main, client, tmp_path):
    odd = '=SUM(A1), "naïve"\nname'
    main.grow(24, ("box", "box1"), **{odd: 1.0})
    main.grow(24, ("box", "box1"), **{odd: 1.4})
    failed = [Result("broken", "time", "s", True, None, error="it crashed")]
    client.submit([upload(main.repository, "c3", failed, run_id="second")])
    main.project.ok("export", tmp_path / "history.csv")
    exported = (tmp_path / "history.csv").read_bytes()
    assert b"it crashed" in exported
    assert b',"=SUM' not in exported

    copy = new_repository()
    main.project.ok("import", tmp_path / "history.csv", "--repo", copy)
    main.project.ok("export", tmp_path / "copy.csv", "--repo", copy)
    assert (tmp_path / "copy.csv").read_bytes() == exported
    assert main.found("--repo", copy) == main.found() == [(odd, "c24", "open")]
    assert len(main.project.ok("export", "--benchmark", "steady1").out.splitlines()) == 1 + 48


def test_history_charts_constant_zero_lone_and_failed_series(main, client):
    runs = []
    for number in range(24):
        results = [
            Result("constant", "allocations", "count", True, 7.0),
            Result("zero", "allocations", "count", True, 0.0 if number < 12 else 3.0),
            Result("failing", "time", "s", True, None, error="it crashed"),
            *[Result("lone", "time", "s", True, 1.0)] * (number == 23),
        ]
        runs.append(upload(main.repository, f"c{number}", results))
    client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in range(24)])
    text = main.project.ok("history", "*").out
    for line in (
        "constant (allocations): stable",
        "failing (time): failing",
        "1 commit,",
        "up from zero",
    ):
        assert line in text
    (finding,) = main.scan()["findings"]
    assert (finding["name"], finding["commit"], finding["change_percent"]) == ("zero", "c12", None)
