"""Checks and scans when a benchmark comes to be read in another way, or its direction and unit are set."""

import json

from benchgate.client.submitting import ReadOptions
from benchgate.formats.model import Output, Result


def submit(project, *contents):
    text = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in contents)
    project.ok("submit", "-", "--machine", "m", stdin=text + "\n")


def read_today(project, slower=1.0, tick=220e-6):
    noise = project.rng.gauss(1, 0.003)
    medians = {"sort": 0.19 * noise * slower, "quick": tick}
    benchmarks = [
        {"name": name, "mean": 0.9, "median": each, "p75": each * 1.01} for name, each in medians.items()
    ]
    submit(
        project,
        {"files": [{"groups": [{"fullName": "a.ts", "benchmarks": benchmarks}]}]},
        [{"name": "lex", "unit": "M tokens/s", "value": 5}],
        [{"name": "mul", "unit": "GFLOP/s", "value": 5}, {"name": "add", "unit": "MFLOPS", "value": 5}],
        {"api": {"rps": {"value": 9000 * noise}}},
        [{"name": "malloc", "unit": "K", "value": 5}, {"name": "copy", "unit": "MBps", "value": 800 * noise}],
        *(
            f"{suite}\nparse x {rate * noise:.0f} ops/sec ±0.50% (9 runs sampled)"
            for suite, rate in SUITES.items()
        ),
    )


SUITES = {"small": 90_000, "large": 3000}
# What 0.1.0 made of the same files.
READ_BEFORE = [
    ("vitest", "a.ts > sort", "time", "s", True, 9e-4),
    ("bencher", "api", "rps", "count", True, 9000),
    ("custom-json", "copy", "throughput", "B/s", False, 1e8),
    ("custom-json", "lex", "m_tokens_per_second", "1/s", False, 5),
    ("custom-json", "mul", "gflop_per_second", "1/s", False, 5),
    ("custom-json", "add", "mflops", "MFLOPS", True, 5),
    ("benchmarkjs", "parse", "throughput", "1/s", False, 46_500),
]


def test_a_history_goes_on_when_its_benchmarks_are_read_better(project, monkeypatch):
    project.commit(files={"benchgate.toml": 'block_on = ["vanished"]\n'})
    with monkeypatch.context() as patch:
        outputs = [Output(harness, [Result(*fields)]) for harness, *fields in READ_BEFORE]
        patch.setattr(ReadOptions, "read", lambda *_: outputs)
        for _ in range(11):
            project.commit()
            submit(project, "")
    project.switch("upgrade", "main")
    project.commit()
    read_today(project)
    check = project.check()
    assert (check.code, check["vanished"], check.named("improved")) == (0, [], [])

    project.switch("main")
    for _ in range(7):
        project.commit()
        read_today(project)
    assert project.ok("scan", "--json").json["findings"] == []

    project.switch("slower", "main")
    project.commit()
    read_today(project, slower=1.09, tick=230e-6)
    assert project.check().named("regressed") == ["a.ts > sort"]  # and not one tick of the clock


def test_a_guess_is_shown_until_the_settings_say_and_a_change_cannot_turn_its_own(project):
    def measure(widgets):
        submit(project, f"name,metric,value,unit,better\na,widgets,{widgets},count,\nb,widgets,5,count,lower")

    project.commit()
    measure(100)
    project.switch("more", "main")
    project.commit()
    measure(200)
    check = project.check()
    assert [(row["name"], row["status"], row["direction_is_guessed"]) for row in check["rows"]] == [
        ("a", "regressed", True),
        ("b", "stable", False),
    ]
    assert "lower (a guess)" in project.benchgate("check").out
    project.commit(files={"benchgate.toml": '[[metric]]\nbenchmark = "a"\nbetter = "higher"\n'})
    measure(200)
    project.switch("main")
    assert project.check("--commit", "more").named("regressed") == ["a"]

    project.git("merge", "more")
    measure(200)
    project.switch("fewer", "main")
    project.commit()
    measure(100)
    row = project.check().row("a")
    assert (row["status"], row["lower_is_better"], row["direction_is_guessed"]) == ("regressed", False, False)


def test_a_dry_run_shows_settings_guesses_and_what_is_left_out(project):
    project.commit(files={"benchgate.toml": '[[metric]]\nmetric = "wait"\nunit = "ms"\n'})
    table = "name,metric,value,unit,note\na,wait,250,,x\nb,wait,3,s,x\na,widgets,7,,x\n"
    shown = project.ok("submit", "-", "--dry-run", "--json", stdin=table).json
    assert [(each["value"], each["unit"], each["direction_is_guessed"]) for each in shown["results"]] == [
        (0.25, "s", False),
        (3, "s", False),
        (7, "value", True),
    ]
    [custom] = project.ok("submit", "-", "--dry-run", "--json", stdin="BenchmarkA 1 250 wait\n").json[
        "results"
    ]
    assert (custom["value"], custom["unit"]) == (0.25, "s")
    text = project.ok("submit", "-", "--dry-run", stdin=table).out
    assert "lower (a guess)" in text
    assert f"Left out: {shown['left_out'][0]}" in text
    assert shown["left_out"][0].endswith(": note")


def test_an_import_gets_the_unit_that_is_set(project):
    commit = project.commit(files={"benchgate.toml": '[[metric]]\nunit = "ms"\n'})
    (project.folder / "old.csv").write_text(f"commit,name,value\n{commit},a,250\n")
    project.ok("import", "old.csv")
    assert ",a,value,0.25,s,lower," in project.ok("export").out


def test_a_pull_request_cannot_leave_its_baseline_by_setting_a_unit(project):
    project.commit()
    submit(project, {"a": {"calls": {"value": 100}}})
    project.switch("slower", "main")
    project.commit(files={"benchgate.toml": '[[metric]]\nunit = "ms"\nbetter = "higher"\n'})
    project.as_pull_request_job(7, "slower")
    submit(project, {"a": {"calls": {"value": 200}}})
    assert project.check().named("regressed") == ["a"]


def test_a_case_is_not_judged_by_a_namesakes_history(project):
    def measure(sizes, *means):
        submit(project, "name,size,value,unit\n" + "".join(f"a,{each},{each},count\n" for each in sizes))
        benchmarks = [{"name": "b", "mean": each} for each in means]
        submit(project, {"files": [{"groups": [{"fullName": "", "benchmarks": benchmarks}]}]})

    for sizes in ([10], [10, 1000]):
        project.commit()
        measure(sizes, 1, 10, 100)
    project.switch("fewer", "main")
    project.commit()
    measure([1000], 10, 100)
    check = project.check()
    assert [row["reason"] for row in check["rows"]] == ["other_namesakes"] * 3
    assert [each["name"] for each in check["vanished"]] == ["a[size=10]", "b[occurrence=3]"]

    project.commit(files={"benchgate.toml": '[renames]\n"a[size=1000]" = "a"\n'})
    measure([2000], 1, 10, 100)
    check = project.check()
    assert check.named("regressed") == ["a"]
    assert "other_namesakes" not in [row["reason"] for row in check["rows"]]


def test_a_scan_takes_no_namesakes_history_for_a_step(project):
    def measure(sizes, *means, slower=1):
        project.commit()
        rows = "".join(f"a,{each},{each},count\n" for each in sizes)
        benchmarks = [{"name": "b", "mean": each} for each in means] + [{"name": "c", "mean": slower}]
        submit(project, f"name,size,value,unit\n{rows}")
        submit(project, {"files": [{"groups": [{"fullName": "", "benchmarks": benchmarks}]}]})

    for sizes in [[10]] * 5 + [[10, 1000]] * 10:
        measure(sizes, 1, 10, 100)
    for _ in range(6):
        measure([1000], 10, 100, slower=2)
    scan = project.ok("scan", "--json").json
    assert [each["name"] for each in scan["findings"]] == ["c"]
    assert sorted(each["name"] for each in scan["stopped"]) == ["a[size=10]", "b[occurrence=3]"]


def test_a_pull_request_cannot_leave_its_baseline_by_turning_its_suite(project):
    suite = '[[suite]]\ncommand = "cat out.csv"\n'
    project.commit(files={"benchgate.toml": suite, "out.csv": "name,value,unit\na,100,count\n"})
    project.ok("run", "--no-check")
    project.switch("more", "main")
    turned = f'{suite}name = "other"\nhigher_is_better = true\n'
    project.commit(files={"benchgate.toml": turned, "out.csv": "name,value,unit\na,200,count\n"})
    project.as_pull_request_job(7, "more")
    project.ok("run", "--no-check")
    assert project.check().named("regressed") == ["a"]


def test_a_change_that_turns_a_direction_is_judged_both_ways_and_another_unit_is_named(project):
    def measure(*values, better="higher", unit="points"):
        project.commit()
        for value in values:
            submit(
                project, f"name,metric,unit,better,value\ncost,m,{unit},{better},{value}\nsize,m,B,lower,8"
            )

    measure(100.5, better="lower")
    project.switch("turned", "main")
    measure(100.5)
    row = (check := project.check()).row("cost")
    assert (check.code, row["direction_changed"], row["baseline"]) == (0, True, 100.5)
    for value, lower_is_better in ((300.5, True), (30.5, False)):
        measure(value, value + 0.2)
        row = (check := project.check()).row("cost")
        assert (check["status"], row["lower_is_better"]) == ("failure", lower_is_better)
        assert "a move either way counts" in row["explanation"]
    project.ok("ack", "cost", "--reason", "it is another number now")
    assert project.check().code == 0

    project.switch("other-unit", "main")
    measure(300.5, better="lower", unit="ms")
    assert "1 row not judged because the unit" in project.check()["headline"]
