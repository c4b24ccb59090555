"""Budgets, which apply on top of the rule, and settings that select nothing."""

import json

import pytest

from benchgate.errors import InvalidInput
from benchgate.model.settings import parse_settings

BUDGET = '[[budget]]\nbenchmark = "app.js"\nmax = "5 MB"\n'


def measure(project, megabytes, settings=None, name="app.js"):
    project.commit(files=settings and {"benchgate.toml": settings})
    sizes = [{"name": name, "unit": "bytes", "value": round(megabytes * 1e6)}]
    project.ok("submit", "-", stdin=json.dumps(sizes))


def propose(project, before, after, settings=BUDGET):
    measure(project, before, settings)
    project.switch("feature", "main")
    measure(project, after)
    return project.check()


@pytest.mark.parametrize(
    ("before", "after", "status", "reason"),
    [
        (1, 3, "failure", "beyond_noise"),
        (4.999, 5.001, "failure", "over_budget"),
        (4.999, 5, "success", None),
        (1, 1, "success", None),
    ],
)
def test_budget_applies_on_top_of_the_rule(project, before, after, status, reason):
    check = propose(project, before, after)
    assert check["status"] == status
    assert reason in (None, check.row("app.js")["reason"])


def test_budget_needs_no_baseline_and_can_be_acknowledged(project):
    measure(project, 1, BUDGET, name="other")
    project.switch("feature", "main")
    measure(project, 6)
    assert project.check().row("app.js")["budget"] == 5e6
    assert "beyond its budget" in project.benchgate("check").out
    project.ok("ack", "app.js", "other", "--reason", "a new budget follows")
    assert project.check()["status"] == "success"


def test_slowdown_accepted_within_a_budget_does_not_excuse_breaking_it(project):
    assert propose(project, 1, 3)["status"] == "failure"
    project.ok("ack", "app.js", "--reason", "a new editor")
    project.switch("main")
    measure(project, 2)
    project.switch("feature")
    project.git("rebase", "main")
    measure(project, 6)
    assert project.check()["status"] == "failure"


def test_budget_broken_with_leave_on_one_testbed_still_holds_on_another(project):
    def measure_both(small, large, settings=None):
        project.commit(files=settings and {"benchgate.toml": settings})
        for testbed, megabytes in (("small", small), ("large", large)):
            sizes = [{"name": "app.js", "unit": "bytes", "value": round(megabytes * 1e6)}]
            project.ok("submit", "-", "--testbed", testbed, stdin=json.dumps(sizes))

    measure_both(2, 3, BUDGET)
    project.switch("feature", "main")
    measure_both(4.99, 6)
    project.ok("ack", "app.js", "--reason", "a new editor")
    measure_both(5.01, 6)
    assert [row["testbed"] for row in project.check()["rows"] if not row["acknowledgement"]] == ["small"]


def test_report_says_when_the_target_is_over_budget_too(project):
    assert "as the target branch is too" in propose(project, 6, 6).row("app.js")["explanation"]


def test_minimum_holds_a_rate_and_leaves_the_other_metrics_alone(project):
    project.commit(files={"benchgate.toml": '[[budget]]\nbenchmark = "*Copy"\nmin = "1 GB/s"\n'})
    project.ok("submit", "-", stdin="BenchmarkCopy 100 1000 ns/op 900 MB/s\n")
    rows = project.check()["rows"]
    assert [row["metric"] for row in rows if row["status"] == "regressed"] == ["throughput"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (BUDGET.replace("app.js", "ap.js"), "budget for 'ap.js' matches nothing: there is no such benchmark"),
        ('[[policy]]\nbranch = "mian"\nmin_change = 1', "no such branch as 'mian'"),
        (BUDGET + 'metric = "byte"', "the nearest is 'bytes'"),
        (BUDGET.replace("5 MB", "5 ms"), "no such unit as 's', and the nearest is 'B'"),
        ('[[policy]]\nbenchmark = "App.js"\nmin_change = 1', "the nearest is 'app.js'"),
    ],
)
def test_budget_or_policy_that_matches_nothing_is_named(project, settings, named):
    (sentence,) = propose(project, 1, 1, settings)["unmatched_settings"]
    assert named in sentence
    assert sentence in project.benchgate("check").out


@pytest.mark.parametrize(
    ("text", "limit"),
    [('"5MB"', 5e6), ('"1.5 KiB"', 1536), ('"250 ms"', 0.25), ("12", 12), ('"1e3 ops/s"', 1000)],
)
def test_limits_are_read_with_their_units(text, limit):
    (budget,) = parse_settings(f'[[budget]]\nmetric = "m"\nmax = {text}').budget
    assert budget.limits[1] == pytest.approx(limit)


@pytest.mark.parametrize(
    "keys",
    [
        "",
        'max = "1,5 MB"',
        'max = "big"',
        "max = 5",
        "max = nan",
        'max = "1 s"\nmin = "1 B"',
        'max = "1 s"\nmin = "2 s"',
    ],
)
def test_unclear_budgets_are_refused_with_their_place(keys):
    with pytest.raises(InvalidInput, match=r"budget\[0\]"):
        parse_settings(f"[[budget]]\n{keys}")
