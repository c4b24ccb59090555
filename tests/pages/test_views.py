"""The views that docs/pages.md describes."""

import pytest

from benchgate.client.history import HistoryClient
from benchgate.formats.model import Result
from benchgate.v1.history_pb2 import ListSeriesRequest
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE
from benchgate.v1.records_pb2 import Exclusion, Signature
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import BASELINE_SELECTOR_PARENT
from tests.support.cluster import eventually
from tests.support.runs import comparison, edge, new_repository, upload
from tests.support.story import ODD, tell_story


@pytest.fixture
def select(host):
    def select(repository, columns, view, rest=""):
        sql = f"SELECT {columns} FROM {view} WHERE repository = {{repository:String}} {rest}"
        rows = host.store.database.rows(sql, repository=repository)
        return [tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row) for row in rows]

    return select


def test_points_are_those_of_the_api(select, client, story):
    answer = HistoryClient(client).series(ListSeriesRequest(watch=story.watch, name="*"))
    expected = {
        (track.series_ids[0], *point)
        for history in answer.series
        for track, points in zip(history.state.tracks, history.points, strict=True)
        for point in zip(points.positions, points.commits, points.values, strict=True)
    }
    assert sorted(select(story.repository, "series, position, commit, value", "series_points")) == sorted(
        expected
    )


def test_points_hide_what_does_not_count(select, host, client):
    repository, history = new_repository(), HistoryClient(client)

    def submit(commit, results, run_id, overwrite=False, **run):
        made = upload(repository, commit, results, run_id=run_id, **run)
        made.header.on_collision = ON_COLLISION_OVERWRITE if overwrite else 0
        client.submit([made], [edge("a"), edge("b", "a"), edge("c", "b"), edge("d", "c"), edge("x", "d")])

    submit("d", {"one": 4}, "tip")
    submit("a", {"one": 1}, "first")
    submit("a", {"one": 2}, "second")
    submit("b", {"one": 90}, "redone")
    submit("b", {"one": 3}, "redone", overwrite=True)
    submit("c", [Result("one", "time", "s", True, None, error="it broke")], "broken")
    submit("d", {"one": 91, "stray": 1}, "hot")
    submit("x", {"one": 92}, "proposed", branch="feature")
    history.scan(Watch(repository=repository))
    history.exclude(
        repository, Exclusion(run_id="hot", signature=Signature(author="dana", reason="a hot day"))
    )
    # A retry's second copy, and an upload that was killed before its marker.
    for submission in ("submission", "submission + 1"):
        host.store.database.command(
            f"INSERT INTO points SELECT repository, series, {submission}, value FROM points "
            f"WHERE repository = '{repository}'"
        )
    history.scan(Watch(repository=repository))

    points = [("a", 1.5, 2), ("b", 3, 1), ("d", 4, 1)]
    assert select(repository, "commit, value, runs", "series_points", "ORDER BY position") == points
    # The tip was measured first, and still comes last.
    times = select(repository, "toUnixTimestamp(time)", "measured_commits", "ORDER BY position")
    assert times == sorted(set(times))
    assert select(repository, "name, status", "latest_statuses") == [("one", "insufficient")]


def test_statuses_and_findings_appear_once(select, story):
    assert select(story.repository, "count(), uniqExact(series)", "latest_statuses") == [(10, 10)]
    assert select(story.repository, "name, status, state", "latest_findings", "ORDER BY position, name") == [
        ("Parse", "regressed", "blessed"),
        ("Sort", "improved", "open"),
        (ODD, "regressed", "open"),
        ("Parse", "regressed", "open"),
    ]


def test_check_rows_follow_the_last_answer(select, client, web):
    story = tell_story(client)
    asked = comparison(story.repository, story.head)
    client.acknowledge(asked, ["Render"], reason="intended", author="dana")
    client.check(asked)
    query = {"repository": story.repository, "commit": story.head, "pull_request": 8}
    web.get("/check", params=query).raise_for_status()  # looking at a page adds no check
    client.check(comparison(story.repository, story.head, baseline=BASELINE_SELECTOR_PARENT))
    eventually(lambda: select(story.repository, "1", "latest_checks", "AND variant != ''"))
    assert select(
        story.repository, "variant, pull_request, status, blocking", "latest_checks", "ORDER BY 1"
    ) == [
        ("", 7, "failure", 1),
        ("baseline=parent", 7, "failure", 1),
    ]
    columns = "name, status, acknowledged_by, round(value / baseline)"
    assert select(story.repository, columns, "latest_check_rows", "AND variant = '' ORDER BY name") == [
        (ODD, "regressed", "", 3),
        ("Render", "regressed", "dana", 2),
        ("Sort", "errored", "", None),
    ]
