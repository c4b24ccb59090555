"""Every query of every dashboard, on the real engine, with data, and with the rights of Grafana's user."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from benchgate.client import Client
from tests.support.project import BENCHGATE
from tests.support.story import COMMITS, MACHINES, ODD, tell_story

ROOT = Path(__file__).parents[2]
GRAFANA = ROOT / "k8s/grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(GRAFANA.glob("dashboards/*.json"))}
TIME_SERIES, TABLE = 0, 1  # the plugin's `format`
NUMBER = re.compile(r"Int\d|Float\d")


def expand(sql, variables):
    """Grafana fills in variables, and then the plugin its macros (its pkg/macros/macros.go)."""
    sql = re.sub(r"\$\{(\w+):percentencode\}", lambda match: quote(variables[match[1]], safe=""), sql)
    start, end = int(time.time()) - 86400, int(time.time()) + 60
    sql = re.sub(r"\$__timeFilter\((.*?)\)", rf"\1 >= toDateTime({start}) AND \1 <= toDateTime({end})", sql)
    sql = re.sub(
        r"\$__timeInterval\((.*?)\)", r"toStartOfInterval(toDateTime(\1), INTERVAL 86400 second)", sql
    )
    assert "$" not in sql
    return sql


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboards")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*BENCHGATE, "serve", "--listen", "127.0.0.1:0"], cwd=folder, env={}, **pipes
    ) as server:
        try:
            with Client(server.stdout.readline().split()[-1]) as client:
                story = tell_story(client)
        finally:
            server.terminate()
    variables = {"repository": story.repository, "branch": "main", "benchmark": ODD, "metric": "time"}
    command = [sys.executable, "-m", "tests.support.as_grafana", folder / ".benchgate/clickhouse"]
    with subprocess.Popen(command, cwd=ROOT, **pipes) as engine:

        def ask(sql):
            print(json.dumps(expand(sql, variables)), file=engine.stdin, flush=True)
            return json.loads(engine.stdout.readline())

        ask.variables = variables
        yield ask


def result(ask, sql):
    answer = ask(sql)
    assert answer.get("data"), (answer.get("error", "no rows"), sql)
    return {column["name"]: column["type"] for column in answer["meta"]}, answer["data"]


def panel_rows(ask, dashboard, title):
    (panel,) = [each for each in DASHBOARDS[dashboard]["panels"] if each["title"] == title]
    return result(ask, panel["targets"][0]["rawSql"])[1]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_each_variable_offers_its_value_and_needs_only_earlier_ones(ask, name):
    known = set()
    for variable in DASHBOARDS[name]["templating"]["list"]:
        assert set(re.findall(r"\$\{(\w+)", variable["query"])) <= known
        columns, rows = result(ask, variable["query"])
        (column,) = columns
        assert ask.variables[variable["name"]] in [row[column] for row in rows]
        known.add(variable["name"])
    assert set(re.findall(r"\$\{([a-z]+)", json.dumps(DASHBOARDS[name]))) == known


@pytest.mark.parametrize(
    "panel",
    [
        pytest.param(panel, id=f"{name}-{panel['id']}")
        for name, each in DASHBOARDS.items()
        for panel in each["panels"]
    ],
)
def test_each_panel_gets_the_columns_that_it_draws(ask, panel):
    (target,) = panel["targets"]
    columns, rows = result(ask, target["rawSql"])
    first, *others = columns
    named = [each["matcher"]["options"] for each in panel["fieldConfig"]["overrides"]]
    named += re.findall(r"__(?:data\.fields|field\.labels)\.(\w+)", json.dumps(panel))
    assert {*named, panel["options"].get("xField", first)} <= set(columns)
    assert not any(kind.startswith("Array") for kind in columns.values())
    is_timed = panel["type"] == "timeseries"
    assert (target["editorType"], target["queryType"], target["format"]) == (
        ("sql", "timeseries", TIME_SERIES) if is_timed else ("sql", "table", TABLE)
    )
    if is_timed:
        assert (first, columns[first][:8]) == ("time", "DateTime")
    if panel["type"] in ("timeseries", "trend"):
        assert [row[first] for row in rows] == sorted(row[first] for row in rows)
    if panel["type"] == "stat":
        assert (len(rows), all(map(NUMBER.search, columns.values()))) == (1, True)
    elif panel["type"] != "table":
        assert NUMBER.search(columns[others[-1]])


def test_annotations_mark_findings_on_the_line(ask, monkeypatch):
    annotations = [each for dashboard in DASHBOARDS.values() for each in dashboard["annotations"]["list"]]
    for annotation, (benchmark, number) in zip(annotations, [(ODD, 48), ("Sort", 36)], strict=True):
        monkeypatch.setitem(ask.variables, "benchmark", benchmark)
        columns, (row,) = result(ask, annotation["target"]["rawSql"])
        assert (list(columns), annotation["target"]["format"]) == (["time", "text", "tags"], TABLE)
        assert row["time"] == panel_rows(ask, "benchmark", "Over time")[number]["time"]
        assert f"Change &lt;b&gt;{number}" in row["text"]


def test_the_figures_are_the_storys(ask):
    assert panel_rows(ask, "overview", "Benchmarks") == [
        {"Regressed": 2, "Failing": 0, "Improved": 1, "Accepted": 0, "Stable": 1, "New": 0, "Gone": 0}
    ]
    # Parse was blessed at 1.4 s on the fast machine, and each machine is measured against its own level.
    today = {
        row["Machine"]: row for row in panel_rows(ask, "overview", "Today") if row["Benchmark"] == "Parse"
    }
    for machine, speed in MACHINES.items():
        assert (today[machine]["Was"], today[machine]["Now"]) == pytest.approx(
            (1.4 * speed, 2 * speed), rel=0.01
        )
    assert panel_rows(ask, "checks", "Checks") == [{"Passed": 0, "Failed": 1, "Skipped": 0, "Stuck": 0}]
    points = panel_rows(ask, "benchmark", "By commit")
    assert [row["position"] for row in points] == list(range(COMMITS))
    assert {row["track"] for row in points} == {"fast [s]", "slow [s]"}
    noise = [row["Noise"] for row in panel_rows(ask, "noise", "Noisiest series")]
    assert noise == sorted(noise, reverse=True)


def test_the_user_reads_every_view_and_neither_writes_nor_sees_secrets(ask):
    views = re.findall(
        r"CREATE VIEW IF NOT EXISTS (\w+)",
        (ROOT / "libs/benchgate/store/migrations/0005_views.sql").read_text(),
    )
    manual = (ROOT / "docs/pages.md").read_text()
    for view in views:
        (line,) = [each for each in manual.splitlines() if each.startswith(f"| `{view}`")]
        assert set(re.findall(r"`(\w+)`", line)) == {view, *result(ask, f"SELECT * FROM {view}")[0]} - {
            "repository"
        }
    forbidden = [f"SELECT * FROM {table}" for table in ("tokens", "alert_rules", "journal")]
    for sql in [*forbidden, "INSERT INTO points (value) VALUES (1)", "DROP VIEW series_points"]:
        assert re.search("ACCESS_DENIED|READONLY", ask(sql)["error"])


def test_provisioning_names_every_file_and_the_one_data_source():
    generated = yaml.safe_load((GRAFANA / "kustomization.yaml").read_text())["configMapGenerator"]
    files = {path for path in GRAFANA.rglob("*.*") if path.name != "kustomization.yaml"}
    assert {GRAFANA / name for each in generated for name in each["files"]} == files
    (source,) = yaml.safe_load((GRAFANA / "datasources.yaml").read_text())["datasources"]
    for each in DASHBOARDS.values():
        for user in [*each["panels"], *each["templating"]["list"], *each["annotations"]["list"]]:
            assert user["datasource"] == {"type": source["type"], "uid": source["uid"]}


def test_a_rate_is_sorted_among_timings_by_its_factor(ask):
    """A rate that falls by 75% is four times as slow, and a time that grows by 150% is 2.5 times."""
    moves = "('time', 2, 5, -150), ('rate', 4, 1, -75), ('slight', 10, 9, -10), ('stopped', 4, 0, -100)"
    columns = "'name String, reference Float64, level Float64, change_percent Nullable(Float64)'"
    figures = f"SELECT *, reference AS baseline, level AS value FROM values({columns}, {moves})"
    for dashboard, view in (("overview", "latest_statuses"), ("checks", "latest_check_rows")):
        queries = (each["targets"][0]["rawSql"] for each in DASHBOARDS[dashboard]["panels"])
        (sql,) = [each for each in queries if "change_percent AS Change" in each]
        sample = f"SELECT * EXCEPT (name, reference, level, baseline, value, change_percent) FROM {view}"
        sample += (
            " WHERE " + ("condition" if dashboard == "overview" else "status") + " = 'regressed' LIMIT 1"
        )
        made_up = f"FROM (SELECT * FROM ({sample}) AS a CROSS JOIN ({figures}) AS b)"
        _, rows = result(ask, sql.replace(f"FROM {view}", made_up, 1))
        assert [row["Benchmark"] for row in rows] == ["stopped", "rate", "time", "slight"]
