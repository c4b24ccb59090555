"""How a benchmark stands today, and figures that agree with its results."""

import numpy as np
import pytest

from benchgate.formats.model import Result
from benchgate.model.families import family_of, natural_order
from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.figures import with_own_figures
from benchgate.stats.trend.index import chained_index, first_level
from tests.support.runs import edge, upload
from tests.trends.test_decisions import propose


def stairs(*levels, length=14):
    return lambda number: levels[min(number // length, len(levels) - 1)]


def test_the_list_gives_the_level_today_against_the_best_or_accepted_one(main):
    main.grow(
        60,
        twice=stairs(1, 1.5, 2.1),
        undone=stairs(1, 4, 4, 1.1),
        best=stairs(2, 1, 1.3),
        blessed=stairs(1, 2, 2.4),
        accepted=stairs(1, 2),
        fixed=stairs(1, 2, 1),
        quicker=stairs(1, 0.5),
        repaired=stairs(1, 4, 2, 0.9),
        old=stairs(1, 2, None),
        lately=stairs(1, 1, 1, 1, None),
    )
    main.json("bless", "blessed", "accepted", "--commit", "c14", "--reason", "safer")
    listed = main.json("history")
    rows = {each["name"]: each for each in listed["benchmarks"] if "steady" not in each["name"]}
    assert [(name, row["condition"]) for name, row in rows.items()] == [
        *((name, "regressed") for name in ("twice", "best", "blessed", "undone")),
        ("quicker", "improved"),
        ("repaired", "improved"),
        ("accepted", "accepted"),
        ("fixed", "stable"),
        ("lately", "gone"),
    ]
    for name, before, after, since in [
        ("twice", 1, 2.1, "c14"),
        ("undone", 1, 1.1, "c14"),
        ("best", 1, 1.3, "c28"),
        ("blessed", 2, 2.4, "c28"),
        ("repaired", 1, 0.9, "c42"),
    ]:
        standing = rows[name]["standing"]
        assert (standing["before"], standing["after"]) == pytest.approx((before, after), rel=0.01)
        assert standing["since"]["commit"] == since
    assert listed["long_gone"] == 1
    assert "old" in [each["name"] for each in main.json("history", "--all")["benchmarks"]]

    findings = {(each["name"], each["commit"]): each for each in main.scan()["findings"]}
    assert findings["undone", "c14"]["undone_to"] == pytest.approx(1.1, rel=0.01)
    assert findings["fixed", "c14"]["fix"]["commit"] == "c28"
    regressions = main.project.ok("scan").out.split("\n\n")[1].splitlines()
    assert regressions[-1].split()[:3] == ["undone", "time", "still"]  # the largest step, and the least left


def test_a_row_is_of_one_machine_and_of_the_worst_metric(main, client):
    runs = []
    for number in range(48):
        machine, is_late = ("box", "box-with-a-long-name")[number % 2], number >= 24
        seconds = (1.0, 30.0 if is_late else 10.0)[1 - number % 2]
        results = [
            Result("both", "time", "s", True, seconds),
            Result("both", "memory", "B", True, 1e6 + 5e4 * is_late),
        ]
        run = upload(main.repository, f"c{number}", results)
        runs.append(type(run)(run.header, run.outputs, main.run("", {}, machine).placement))
    client.submit(runs, [edge(f"c{number}", number and f"c{number - 1}") for number in range(48)])
    (row,) = main.json("history")["benchmarks"]
    assert (row["metric"], row["machine"], row["level"]) == ("time", "box", 30)
    assert "3x slower  10 s → 30 s" in main.project.ok("history").out
    assert "machine box-with-a-long-name" in main.project.ok("history", "both").out


def test_an_acknowledged_step_is_no_part_of_the_standing(main):
    main.grow(14, parse=1.0)
    main.grow(14, parse=1.2)
    main.client.acknowledge(propose(main, {"parse": 2.4}), ["parse"], reason="safer", author="dana")
    main.grow(1, subject="Slow down (#7)", parse=2.4)
    main.grow(12, parse=2.4)
    standing = main.json("history")["benchmarks"][0]["standing"]
    assert (standing["change_percent"], standing["since"]["commit"]) == (pytest.approx(-20, abs=2), "c14")
    assert standing["estimated"]  # no result was ever at the level that it is measured from
    main.grow(14, parse=1.2)
    standing = main.json("history")["benchmarks"][0]["standing"]
    assert (standing["before"], standing["after"]) == pytest.approx((1, 1.2), rel=0.01)


def test_a_retired_machine_says_so_and_a_fix_on_its_successor_is_no_improvement(main):
    main.grow(30, kept=stairs(1, 1.5), fixed=stairs(1, 1.5), again=stairs(1, 1.5))
    main.grow(32, machines=("boxes",), kept=1.5, fixed=stairs(1.5, 1), again=stairs(1.5, 2.1))
    rows = {each["name"]: each for each in main.json("history")["benchmarks"]}
    assert [rows[name]["condition"] for name in ("kept", "fixed")] == ["regressed", "stable"]
    assert (rows["again"]["standing"]["change_count"], rows["fixed"]["machine"]) == (2, "boxes")
    assert "machine box, no longer used" in main.project.ok("history").out
    conditions = main.host.store.database.standing_rows(
        "SELECT condition FROM latest_statuses WHERE repository = {repository:String} AND name = 'fixed' "
        "ORDER BY machine",
        repository=main.repository,
    )
    assert [each for (each,) in conditions] == [b"gone", b"stable"]


@pytest.mark.parametrize("slow", [3, 15])
def test_a_resolved_alert_names_the_fix(main, slow):
    main.subscribe()
    main.grow(20, parse=1.0)
    main.grow(slow, parse=1.5)
    assert main.news() == [("opened", "c20")]
    main.grow(12, subject="Cache it again", parse=1.0)
    main.scan()
    assert f"it is back since c{20 + slow} Cache it again" in main.project.ok("alerts", "read", "team").out


@pytest.mark.parametrize("seed", range(5))
def test_levels_and_noise_are_those_of_the_results_whatever_the_runner_did(seed):
    random = np.random.default_rng(seed)
    shared = np.concatenate([random.choice([0, 0, 0, 0.3], 50), np.zeros(70)])[:, None]
    values = np.exp(shared + random.normal(0, 0.005, (120, 30)))
    values[60:, 0] *= 2
    trends = with_own_figures(values, scan(Suite.of_values(values, np.ones(30, bool))))
    (step,) = trends[0].steps
    assert (step.before, step.after) == (np.median(values[10:60, 0]), np.median(values[60:110, 0]))
    for trend, column in zip(trends, values.T, strict=True):
        assert column[-30:].min() < trend.today < column[-30:].max()
        assert trend.spread < 0.01 * trend.today


@pytest.mark.parametrize("seed", range(10))
def test_the_suites_index_ignores_units_holes_and_benchmarks_that_come_or_go(seed):
    random = np.random.default_rng(seed)
    values = np.tile(random.lognormal(0, 5, 20), (40, 1))
    values[37:] *= 1.5
    values[5:30][random.random((25, 20)) < 0.2] = np.nan
    values[:12, :4] = values[25:, 4:8] = np.nan
    index, count = chained_index(np.column_stack([values, np.zeros(40)]))
    assert (index, count) == (pytest.approx([1] * 37 + [1.5] * 3), 20)
    assert first_level(index[::-1]) == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("tests/test_a.py::test_sort[a/b-10]", "tests/test_a.py::test_sort"),
        ("suite.Sort.time_sort(10, 'x')", "suite.Sort.time_sort"),
        ("BM_Sort/8/64", "BM_Sort"),
        ("example.com/shop.BenchmarkSort/kind=int/size=8", "example.com/shop.BenchmarkSort"),
        ("sort/reversed", "sort"),
        ("example.com/shop.BenchmarkSort", ""),
        ("tests/test_a.py::test_sort", ""),
        ("sort", ""),
    ],
)
def test_a_family_is_a_name_without_its_parameters(name, family):
    assert family_of(name) == family


def test_numbers_in_names_sort_by_value():
    names = ["f[0.25]", "f[0.5]", "f[2]", "f[10]", "f[a]", "g"]
    assert sorted(set(names), key=natural_order) == names
