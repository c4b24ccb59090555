"""`benchgate run --paired`: the rounds, and when CI pairs by itself."""

import pytest

from tests.support.harnessed import BENCH, PYTHON, add_harness, levels, runs, state
from tests.support.project import Check

HARNESS = ("--", *PYTHON, "bench.py")


def run(project, *options):
    outcome = project.benchgate("run", "--json", *options, *HARNESS)
    assert outcome.code in (0, 1), outcome.err
    return Check(outcome.json)


def sides(project):
    return "".join("H" if each["folder"] == str(project.folder) else "B" for each in runs(project))


def as_pull_request(project, number=1):
    own = {name: text for name, text in project.env.items() if not name.startswith("GITHUB_")}
    project.as_pull_request_job(number, project.git("branch", "--show-current"))
    project.env |= own


@pytest.fixture
def branch(project):
    add_harness(project)
    project.switch("change", "main")
    project.commit()
    return project


def test_the_sides_take_turns_and_need_no_history(branch):
    branch.commit(files=levels(Sort=450))
    before = state(branch)
    check = run(branch, "--paired")
    assert (check["paired"], check.named("regressed"), sides(branch)) == (True, ["Sort"], "BHHBBH")
    assert state(branch) == before
    assert branch.check()["status"] == "failure"


def test_a_suspect_gets_more_rounds_up_to_the_bound(branch):
    branch.env["NOISE"] = "0.03"
    rounds = []
    for level in range(315, 375, 10):
        branch.commit(files=levels(Sort=level))
        done = len(runs(branch))
        run(branch, "--paired", "--max-runs", 5)
        rounds.append((len(runs(branch)) - done) / 2)
        if rounds[-1] > 3:
            break
    assert 3 < max(rounds) <= 5


def test_uncommitted_edits_are_measured_against_their_commit(project):
    add_harness(project)
    (project.folder / "levels.json").write_text(levels(Hash=800)["levels.json"])
    assert run(project, "--paired").named("regressed") == ["Hash"]


def test_a_commit_on_main_is_measured_against_its_parent(project):
    add_harness(project)
    project.commit(files=levels(Hash=800))
    assert run(project, "--paired").named("regressed") == ["Hash"]


def test_a_first_commit_has_no_base(project):
    add_harness(project)
    outcome = project.benchgate("run", "--paired", *HARNESS)
    assert (outcome.code, "no base commit" in outcome.err) == (2, True)


def test_a_benchmark_that_fails_only_at_the_base_does_not_fail_the_check(project):
    add_harness(project, {"bench.py": BENCH + "raise SystemExit(1)\n", **levels(Sort=None)})
    project.switch("mend", "main")
    project.commit(files={"bench.py": BENCH, **levels()})
    check = run(project, "--paired")
    assert (check["status"], check.row("Sort")["reason"]) == ("success", "baseline_failed")


def test_a_failing_head_ends_the_rounds_red(branch):
    branch.commit(files={"bench.py": BENCH + "raise SystemExit(1)\n"})
    assert (run(branch, "--paired").problems, sides(branch)) == (["harness_failed"], "BH")


def test_three_processor_models_in_rotation_always_get_a_verdict(project):
    add_harness(project)
    project.history(3, cpu="Beta", Parse=150, Render=300, Sort=450, Hash=600)
    project.history(3, cpu="Alpha")  # only this one has measured the base
    for number, cpu in enumerate(["Gamma", "Alpha", "Gamma"], start=1):
        project.switch(f"change{number}", "main")
        project.commit(files=levels(Sort=450) if number < 3 else None)
        project.env["CPU"] = cpu
        as_pull_request(project, number)
        check = run(project)
        assert (check["paired"], check["coverage"]["judged"]) == (cpu == "Gamma", 4)
        assert check.named("regressed") == (["Sort"] if number < 3 else [])


@pytest.mark.parametrize("later_commits", [0, 21])
def test_an_unmeasured_slowdown_on_main_is_not_blamed_on_the_pull_request(project, later_commits):
    add_harness(project)
    project.history(3)
    project.commit(files=levels(Sort=600))
    for _ in range(later_commits):
        project.commit()
    project.switch("change", "main")
    project.commit()
    as_pull_request(project)
    check = run(project)
    assert (check["paired"], check["status"]) == (True, "success")


def test_an_unmeasured_base_is_measured_outside_ci_too(project):
    add_harness(project)
    project.history(3)
    project.commit(files=levels(Sort=600))
    project.switch("change", "main")
    project.commit()
    assert run(project, "--no-paired")["status"] == "action_required"
    assert run(project)["status"] == "success"


def test_nothing_pairs_by_itself_outside_ci_or_after_no_paired(branch):
    assert not run(branch)["paired"]
    as_pull_request(branch)
    assert not run(branch, "--no-paired")["paired"]
    assert sides(branch) == "HH"


def test_a_base_without_the_harness_refuses_when_asked_and_gives_way_in_ci(project):
    project.commit()
    project.switch("change", "main")
    add_harness(project)
    asked = project.benchgate("run", "--paired", *HARNESS)
    assert (asked.code, "cannot measure the base" in asked.err) == (2, True)
    as_pull_request(project)
    automatic = project.ok("run", "--json", *HARNESS)
    assert (automatic.json["status"], "cannot measure the base" in automatic.err) == ("skipped", True)


def test_a_shallow_clone_fetches_its_base(branch):
    branch.commit(files=levels(Sort=450))
    clone = branch.clone("change", depth=1)
    as_pull_request(clone)
    check = run(clone)
    assert (check["paired"], check.named("regressed")) == (True, ["Sort"])


def test_another_jobs_rounds_do_not_clear_a_failed_harness(branch):
    branch.benchgate("run", "--context", "leg=a", "false")
    assert run(branch, "--paired", "--max-runs", 1, "--context", "leg=b").problems == ["harness_failed"]


def test_after_a_shared_build_is_refused_the_next_run_is_of_the_head(project, tmp_path):
    add_harness(project)
    project.history(3)
    project.commit()  # unmeasured, so that a slowdown has the base measured
    project.switch("change", "main")
    project.commit(files=levels(Sort=600))
    shared = ("--build", f"cp levels.json bench.py {tmp_path}", "--", *PYTHON, tmp_path / "bench.py")
    as_pull_request(project)
    outcome = project.benchgate("run", *shared)
    assert (outcome.code, "Going on without a paired run" in outcome.err) == (1, True), outcome.err
    assert {each["levels"]["Sort"] for each in runs(project)} == {600}
    assert "600" in (tmp_path / "levels.json").read_text()
