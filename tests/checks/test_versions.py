"""asv gives each benchmark a version. Where that changes, the benchmark was edited and a new level begins."""

import json

import pytest

from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, PAIRED_SIDE_HEAD
from tests.support.runs import comparison, edge, new_repository, timing, upload

EDITED = ["suite.time_load(10)", "suite.time_load(20)"]


def asv_file(project, commit, load, version, save=1.0, layout=2):
    """`load` and `save` are the two benchmarks' levels."""
    noise = project.rng.gauss
    results = {
        "suite.time_load": [[load * size * noise(1, 0.003) for size in (1, 2)], [["10", "20"]], version],
        "suite.time_save": [[save * noise(1, 0.003)], [], "constant"],
    }
    if layout == 2:
        return {"commit_hash": commit, "result_columns": ["result", "params", "version"], "results": results}
    return {
        "commit_hash": commit,
        "results": {name: {"result": row[0], "params": row[1]} for name, row in results.items()},
        "benchmark_version": {name: row[2] for name, row in results.items()},
    }


def push(project, load, version, **others):
    project.ok("submit", "-", stdin=json.dumps(asv_file(project, project.commit(), load, version, **others)))


def write_history(project, folder, levels, layout=2):
    folder.mkdir(exist_ok=True)
    for number, (load, version, save) in enumerate(levels, start=1):
        file = asv_file(project, f"{number:08x}" * 5, load, version, save, layout) | {"date": number * 10**8}
        (folder / f"{number:08x}-py.json").write_text(json.dumps(file))
    return folder


def regressed(project):
    return sorted(each["name"] for each in project.benchgate("scan", "--json").json["findings"])


@pytest.mark.parametrize("layout", [1, 2])
def test_an_imported_edit_is_no_regression_and_its_neighbours_still_is(project, tmp_path, layout):
    levels = [(1, "old", 1)] * 12 + [(9, "new", 2)] * 12
    project.ok("import", write_history(project, tmp_path / "box", levels, layout))
    assert regressed(project) == ["suite.time_save"]


def test_results_without_a_version_begin_no_level_until_they_are_imported_with_one(project, tmp_path):
    folder = write_history(project, tmp_path / "box", [(1, None, 1)] * 12 + [(9, "new", 1)] * 12)
    project.ok("import", folder)
    assert regressed(project) == EDITED
    for file in folder.iterdir():
        file.write_text(file.read_text().replace("null", '"old"'))
    assert project.ok("import", folder, "--json").json["stored"] == 0
    assert regressed(project) == []


def test_an_edit_is_not_compared_and_the_next_change_is_judged_at_the_new_level(project, host):
    for _ in range(6):
        push(project, 1, "old")
    project.switch("edit", "main")
    push(project, 9, "new")
    check = project.check()
    assert (check["status"], check.named("not_comparable")) == ("success", EDITED)
    row = check.row("load(10)")
    assert (row["reason"], row["change_percent"], row["baseline"]) == ("benchmark_edited", None, None)

    project.switch("main")
    push(project, 0.1, "newer")
    assert project.check().named("not_comparable") == EDITED
    for _ in range(5):
        push(project, 0.1, "newer")
    assert regressed(project) == []
    project.switch("slow", "main")
    push(project, 0.5, "newer")
    assert project.check().named("regressed") == EDITED
    with host.store.journals.current(project.repository) as journal:
        assert len(journal.decisions.versions) == 3


def test_a_baseline_without_a_version_is_compared(project):
    for _ in range(6):
        push(project, 1, None)
    project.switch("slow", "main")
    push(project, 9, "first")
    assert project.check().named("regressed") == EDITED


def test_a_paired_base_of_another_version_is_not_compared(client):
    repository, runs = new_repository(), []
    for side, seconds, version in ((PAIRED_SIDE_BASE, 1, "old"), (PAIRED_SIDE_HEAD, 9, "new")):
        for number in range(3):
            result = timing("load", seconds + number / 100)
            result.version = version
            runs.append(upload(repository, "head", [result], "edit", paired_side=side))
            runs[-1].header.run.revision.base_commit = "base"
    client.submit(runs, [edge("base"), edge("head", "base")])
    report = client.check(comparison(repository, "head"))
    assert (report.passes, report.summary.coverage.not_comparable) == (True, 1)
