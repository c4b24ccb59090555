"""`benchgate compare` on tags, branches and commits."""

import json
import shlex
import sys

import numpy as np
import pytest

from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.runtime.permissions import admit_message
from benchgate.stats.neighbours import Neighbourhood, judge_moves
from benchgate.v1.history_pb2 import CompareRequest, ListSeriesRequest
from benchgate.v1.ingest_pb2 import RecordCommitsRequest
from benchgate.v1.records_pb2 import Tag
from benchgate.v1.tokens_pb2 import ROLE_SUBMIT_MAIN, ROLE_SUBMIT_PULL_REQUESTS, Token
from benchgate.v1.trend_pb2 import Watch
from tests.trends.test_standings import stairs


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


def test_a_cause_is_named_in_either_order_and_never_one_that_was_undone(main):
    main.grow(
        70,
        step=stairs(1, 1, 2),
        again=stairs(1, 3, 1, 1.2),
        drift=lambda number: 1 + 0.005 * max(number - 5, 0),
        sparse=lambda number: 1.0 if number % 2 else None,
    )

    def causes(old, new):
        rows = main.json("compare", old, new)["rows"]
        return {row["name"]: (row["status"], row["cause"] and row["cause"]["commit"]) for row in rows}

    forwards, backwards = causes("c10", "c61"), causes("c61", "c10")
    assert (forwards["step"], backwards["step"]) == (("regressed", "c28"), ("improved", "c28"))
    assert (forwards["again"], forwards["sparse"]) == (("regressed", "c42"), ("not_comparable", None))
    assert causes("c30", "c61")["drift"][1]
    assert causes("c27", "c28")["step"] == ("regressed", "c28")
    assert causes("c26", "c27")["step"] == causes("c28", "c29")["step"] == ("stable", None)


def test_machines_are_never_compared_with_each_other(main):
    main.grow(12, machines=("box", "boxes"))
    refusal = main.project.benchgate("compare", "c4", "c9")
    assert (refusal.code, "different machines" in refusal.err, "Near c4, c3 was" in refusal.err) == (
        2,
        True,
        True,
    )
    assert {row["machine"] for row in main.json("compare", "c5", "c9")["rows"]} == {"boxes"}
    for machine in ("box", "boxes"):  # where only one side ran, nothing is gone or new
        request = CompareRequest(watch=Watch(repository=main.repository), old="c4", new="c9", machine=machine)
        with pytest.raises(InvalidInput, match="different machines"):
            HistoryClient(main.client).compare(request)
    run_id = main.json("history", "steady0")["series"][0]["tracks"][0]["points"][0]["run_id"]
    main.json("exclude", run_id, "--reason", "a backup ran")
    assert "c1 has only runs that do not count" in main.project.benchgate("compare", "c1", "c9").err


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
    (tmp_path / "bare.csv").write_text(f"commit,other [ns]\n{commit['id']},1\n")
    project.ok("import", tmp_path / "bare.csv")  # the commit is known before its subject is
    project.ok("import", tmp_path / "data.js")
    (point,) = project.ok("history", "a", "--json").json["series"][0]["tracks"][0]["points"]
    assert (point["subject"], point["date"]) == ("Cache the parser", "2024-03-02")
    (tmp_path / "undated.csv").write_text('commit,message,b [ns]\nc1,"Inline it\n\nWhy",1\n')
    project.ok("import", tmp_path / "undated.csv")
    answer = HistoryClient(client).series(
        ListSeriesRequest(watch=Watch(repository=project.repository), name="b")
    )
    (points,) = answer.series[0].points
    assert (points.unix_times, points.subjects) == ([0], ["Inline it"])


def judged(old, new, row=15):
    count = old.shape[1]
    return judge_moves(
        Neighbourhood(old, row), Neighbourhood(new, row), np.zeros(count), np.full(count, np.nan)
    )


def quiet(noise=0.02, commits=31):
    return np.exp(np.random.default_rng(1).normal(0, noise, (2, commits, 1000)))


@pytest.mark.parametrize("row", [0, 7, 15])
def test_noise_is_seldom_a_change_and_a_step_at_the_commit_itself_always_is(row):
    old, new = quiet(commits=16)
    old[np.random.default_rng(row).random(old.shape) < 0.1] = np.nan
    old[row] = np.nan_to_num(old[row], nan=1)
    assert judged(old, new, row).is_change.mean() < 0.01
    new[row:] *= 1.3
    called = judged(old, new, row).is_change
    assert called.mean() > 0.99
    assert (judged(old * 1e-9, new * 1e-9, row).is_change == called).all()


def test_a_small_move_counts_if_it_lasts_and_not_if_it_is_soon_undone():
    old, new = quiet()
    new[8:] *= 1.08
    assert judged(old, new).is_change.mean() > 0.85
    old, new = quiet(0.005)
    new[13:18] *= 1.045
    assert judged(old, new).is_change.mean() < 0.02
    assert judged(old, new).is_suspect.mean() > 0.9


def test_a_spike_neither_makes_a_change_at_the_newest_commit_nor_hides_one():
    old, new = quiet()
    new[[6, 15]] *= 1.5
    assert not judged(old, new[:16]).is_change.any()
    old, new = quiet()
    old[15] *= 1.5
    assert judged(old, 1.5 * new).is_suspect.all()


@pytest.mark.parametrize("values", [(0.0, 3.0), (1.0, 1.3), (-1.0, -0.01, 0.02, 1.0)])
def test_a_series_that_flips_between_values_has_not_changed(values):
    assert judged(*np.random.default_rng(1).choice(values, (2, 31, 1000))).is_change.mean() < 0.005
