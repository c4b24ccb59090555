"""`benchgate import`, with and without git."""

import json
import uuid

import pytest

from tests.support.project import Project, go_output


@pytest.fixture
def folder(host, tmp_path):
    """Outside any git repository."""
    (tmp_path / "plain").mkdir()
    return Project(tmp_path / "plain", host.address, f"example.com/{uuid.uuid4().hex}")


def load(place, commits, *options, name="BenchmarkParse", branches=None):
    path = place.folder.parent / "history.csv"
    rows = [f"{commit},{(branches or {}).get(commit, 'trunk')},{name},100,ns" for commit in commits]
    path.write_text("\n".join(["commit,branch,name,value,unit", *rows]))
    return place.ok("import", path, "--json", "--repo", place.repository, *options).json


def measured_line(host, place):
    with host.store.journals.current(place.repository) as journal:
        return [
            commit for commit in journal.graph.line(journal.tip("main"))[::-1] if journal.history_at(commit)
        ]


def test_file_gives_the_order_and_twice_changes_nothing(folder, host):
    commits = ["v2", "v10", "v1"]
    assert load(folder, commits)["stored"] == 3
    with host.store.journals.current(folder.repository) as journal:
        version = journal.version
    assert load(folder, commits)["stored"] == 0
    with host.store.journals.current(folder.repository) as journal:
        assert journal.version == version
    assert measured_line(host, folder) == commits


@pytest.mark.parametrize(
    ("second", "line"),
    [
        ("abcde", "abcde"),
        ("cde", "abcde"),
        ("yzabc", "yzabc"),
        ("de", "abcde"),
        ("ac", "abc"),
        ("axc", "abxc"),
        ("ad", "abcd"),
    ],
)
def test_second_file_joins_the_first_and_cuts_nothing_out(folder, host, second, line):
    load(folder, "abc")
    load(folder, second, name="BenchmarkOther")
    assert "".join(measured_line(host, folder)) == line
    load(folder, "abc")
    assert "".join(measured_line(host, folder)) == line


def test_other_branches_and_short_spellings_without_git(folder, host):
    full = "abc1234" + "0" * 33
    summary = load(folder, ["1000000", "side", "10000001", full[:7], full], branches={"side": "feature"})
    assert (measured_line(host, folder), summary["off_branch"]) == (["1000000", "10000001", full], 1)


def test_git_orders_short_hashes_and_tags_and_leaves_strangers_out(project, host):
    commits = [project.commit() for _ in range(4)]
    project.git("tag", "v1", commits[1])
    project.switch("feature", "main")
    side = project.commit()
    summary = load(project, [commits[3][:8], "f" * 40, commits[0].upper(), side, "v1", commits[2]])
    assert (measured_line(host, project), summary["off_branch"]) == (commits, 2)


def test_history_of_a_side_branch_does_not_become_mains(project, host):
    main = project.history(1)
    project.switch("feature", "main")
    load(project, [project.commit()])
    assert measured_line(host, project) == main


def test_live_runs_before_and_after_share_the_line(project, host):
    old = [project.commit() for _ in range(3)]
    live = project.history(1)
    load(project, old)
    assert measured_line(host, project) == old + live
    live += project.history(1)
    assert measured_line(host, project) == old + live


def test_shallow_checkout_in_ci_is_made_whole(project, host):
    commits = [project.commit() for _ in range(3)]
    job = project.clone("main", depth=1)
    job.as_github_job()
    load(job, [commit[:9] for commit in reversed(commits)])
    assert measured_line(host, project) == commits


def test_unknown_machine_never_blocks_until_it_is_named(project):
    commits = [project.commit() for _ in range(6)]
    load(project, commits)
    project.switch("feature", "main")
    project.commit()
    [machine] = project.measure(only=["Parse"], Parse=300)["machines"]
    check = project.check()
    assert (check["status"], check.row("Parse")["reason"]) == ("skipped", "other_machine")
    load(project, commits, "--machine", machine)
    assert project.check().named("regressed") == ["Parse"]


def data_js(place, commits, repository):
    runs = [
        {
            "commit": {"id": commit},
            "date": 1_700_000_000_000 + index,
            "tool": "go",
            "benches": [
                {"name": "BenchmarkParse", "value": 100 + index % 2, "unit": "ns/op", "extra": "1000 times"}
            ],
        }
        for index, commit in enumerate(commits)
    ]
    document = {"repoUrl": f"https://{repository}", "entries": {"Benchmark": runs}}
    path = place.folder.parent / "data.js"
    path.write_text(f"window.BENCHMARK_DATA = {json.dumps(document)}")
    return path


def test_data_js_continues_into_what_submit_reads(project):
    project.ok(
        "import",
        data_js(project, [project.commit() for _ in range(6)], project.repository),
        "--machine",
        "ci",
    )
    project.switch("feature", "main")
    project.commit()
    project.ok("submit", "-", "--machine", "ci", stdin=go_output({"Parse": 300}, rng=project.rng))
    assert project.check().named("regressed") == ["Parse"]


def test_file_names_the_repository_only_outside_git(folder, project):
    path = data_js(folder, ["a" * 40], folder.repository)
    assert f"into {folder.repository}." in folder.ok("import", path).out
    project.commit()
    said = project.ok("import", path).out
    assert (f"into {project.repository}." in said, f"https://{folder.repository}; --repo" in said) == (
        True,
        True,
    )


def test_long_work_goes_in_parts_behind_a_progress_bar(folder, host, monkeypatch):
    monkeypatch.setattr("benchgate_cli.commands.import_history._RESULTS_PER_CALL", 20)
    commits = [f"{index:040x}" for index in range(7)]
    outcome = folder.ok("import", data_js(folder, commits, folder.repository))
    assert ("Importing" in outcome.err, measured_line(host, folder)) == (True, commits)


@pytest.mark.parametrize("last_row", ["c9,a,fast,s", "c8,a,1,B", "Total,a,1,s"])
def test_a_fault_in_the_last_row_stores_nothing(folder, host, monkeypatch, last_row):
    monkeypatch.setattr("benchgate_cli.commands.import_history._RESULTS_PER_CALL", 1)
    rows = [f"c{number},a,1,s" for number in range(9)]
    path = folder.folder / "history.csv"
    path.write_text("\n".join(["commit,name,value,unit,metric", *(f"{row},m" for row in [*rows, last_row])]))
    assert folder.benchgate("import", path, "--repo", folder.repository).code == 2
    with host.store.journals.current(folder.repository) as journal:
        assert not journal.version
