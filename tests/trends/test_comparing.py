"""`benchgate compare` on tags, branches and commits."""

import json
import shlex
import sys

import numpy as np
import pytest

from benchgate.client.history import HistoryClient
from benchgate.runtime.permissions import admit_message
from benchgate.stats.neighbours import Neighbourhood, judge_moves
from benchgate.v1.history_pb2 import CompareRequest, ListSeriesRequest
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.records_pb2 import Tag
from benchgate.v1.tokens_pb2 import ROLE_SUBMIT_MAIN, ROLE_SUBMIT_PULL_REQUESTS, Token
from benchgate.v1.trend_pb2 import Watch


def test_each_row_is_judged_by_its_neighbours_and_names_its_cause(main, tmp_path):
    spike = {"spike": lambda number: 2.0 if number == 12 else 1.0}
    wild = {"wild": lambda number: (1.0, 1.4, 0.8)[number % 3]}
    main.grow(20, slower=1.0, quicker=2.0, dropped=1.0, spike=1.0, **wild)
    main.grow(20, subject="Rework @all", slower=1.2, quicker=1.0, added=1.0, **spike, **wild)
    answer = main.json("compare", "c10", "c32")
    rows = {row["name"]: row for row in answer["rows"] if "steady" not in row["name"]}
    assert [(name, row["status"]) for name, row in rows.items()] == [
        ("slower", "regressed"),
        ("quicker", "improved"),
        ("spike", "insufficient"),
        ("added", "missing_baseline"),
        ("wild", "stable"),
    ]
    assert (rows["slower"]["change_percent"], rows["slower"]["cause"]["commit"]) == (
        pytest.approx(-20, abs=2),
        "c20",
    )
    assert answer["vanished"] == ["dropped"]
    assert main.json("compare", "c10", "main", "--min-change", "30")["rows"][0]["name"] == "quicker"
    assert {row["status"] for row in main.json("compare", "c3", "c3")["rows"]} == {"stable"}

    main.project.ok("compare", "c10", "c32", "--markdown", tmp_path / "notes.md")
    notes = (tmp_path / "notes.md").read_text()
    assert notes.startswith("### Performance from `c10` to `c32`")
    assert ("| `slower` | time |" in notes, "steady" in notes, "@all" in notes) == (True, False, False)


def test_machines_are_never_compared_with_each_other(main):
    main.grow(12, machines=("box", "boxes"))
    refusal = main.project.benchgate("compare", "c4", "c9")
    assert (refusal.code, "different machines" in refusal.err) == (2, True)
    assert {row["machine"] for row in main.json("compare", "c5", "c9")["rows"]} == {"boxes"}


def test_tags_reach_the_server_and_an_unmeasured_side_gets_its_command(project, client):
    unmeasured = project.commit()
    project.git("tag", "v0.9")
    project.history(2)
    project.git("tag", "--annotate", "--message", "Release", "v1.10")
    project.switch("proposal", "main")
    project.git("tag", "only-a-pull-request-saw-this")
    project.history(1, "--pull-request", "3", Parse=300)
    history = HistoryClient(client)
    assert not history.refs(project.repository).tags
    project.git("tag", "--delete", "only-a-pull-request-saw-this")

    project.switch("main")
    project.commit()
    project.git("tag", "v1.9")
    shallow = project.clone("main", depth=1)
    shallow.git("tag", "--delete", "v1.9")
    shallow.as_github_job()
    shallow.measure()
    assert [each.name for each in history.refs(project.repository).tags] == ["v1.10", "v1.9"]
    answer = history.compare(
        CompareRequest(watch=Watch(repository=project.repository), old="v1.10", new="proposal")
    )
    assert (answer.old.commit, answer.new.commit) == tuple(
        project.git("rev-parse", "main~", "proposal").split()
    )
    assert answer.results[0].row.name.endswith("Parse")

    refusal = project.benchgate("compare", "v0.9", "v1.9")
    assert (refusal.code, "v0.9 was never measured" in refusal.err) == (2, True)
    harness = shlex.join([sys.executable, "-c", "print('BenchmarkOwn 1 5 ns/op')"])
    for command in refusal.err.split("`")[1].split(" && "):
        project.ok(*shlex.split(command.replace("CMD", harness))[1:])
    compared = project.ok("compare", "v0.9", "v1.9", "--json").json
    assert (compared["old"]["commit"], compared["rows"][-1]["change_percent"]) == (unmeasured, 0)
    assert "no commit, tag or branch" in project.benchgate("compare", "v1.9", "v7").err
    assert "old.txt" in project.benchgate("compare", "old.txt", "new.txt").err


@pytest.mark.parametrize(("role", "kept"), [(ROLE_SUBMIT_MAIN, 1), (ROLE_SUBMIT_PULL_REQUESTS, 0)])
def test_only_a_token_that_writes_history_can_move_a_tag(role, kept):
    request = RecordCommitsRequest(repository="example.com/shop", tags=[Tag(name="v1", commit="a")])
    admit_message(Token(roles=[role], repositories=["*"]), request, is_whole_request=True)
    assert len(request.tags) == kept


def test_an_import_keeps_the_subjects_and_dates_of_data_js(project, client, tmp_path):
    commit = {
        "id": "ab" * 20,
        "message": "Cache the parser\n\nIt is slow.",
        "timestamp": "2024-03-01T23:30:00-02:00",
    }
    run = {
        "commit": commit,
        "date": 1.8e12,
        "tool": "cargo",
        "benches": [{"name": "a", "value": 1, "unit": "ns"}],
    }
    (tmp_path / "data.js").write_text("window.BENCHMARK_DATA = " + json.dumps({"entries": {"Suite": [run]}}))
    project.ok("import", tmp_path / "data.js")
    (point,) = project.ok("history", "a", "--json").json["series"][0]["tracks"][0]["points"]
    assert (point["subject"], point["date"]) == ("Cache the parser", "2024-03-02")
    (tmp_path / "undated.csv").write_text("commit,b [ns]\nc1,1\n")
    project.ok("import", tmp_path / "undated.csv")
    answer = HistoryClient(client).series(
        ListSeriesRequest(watch=Watch(repository=project.repository), name="b")
    )
    assert answer.series[0].points[0].unix_times == [0]


@pytest.mark.parametrize("row", [0, 7, 15])
def test_noise_is_seldom_a_change_and_a_step_at_the_commit_itself_always_is(row):
    random, count = np.random.default_rng(row), 2000
    old, new = np.exp(random.normal(0, 0.02, (2, 16, count)))
    old[random.random(old.shape) < 0.1] = np.nan
    old[row] = np.nan_to_num(old[row], nan=1)

    def called(unit=1.0):
        sides = Neighbourhood(old * unit, row), Neighbourhood(new * unit, row)
        moves = judge_moves(*sides, np.zeros(count), np.full(count, np.nan))
        return moves.is_large & moves.is_lasting

    assert called().mean() < 0.01
    new[row:] *= 1.3
    assert called().mean() > 0.99
    assert (called(1e-9) == called()).all()
