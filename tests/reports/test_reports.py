"""One report with every kind of row, against golden files. UPDATE_GOLDEN=1 rewrites them."""

import os
import re
from pathlib import Path

import click
import pytest

from benchgate.model.reports import Report
from benchgate.report.headline import describe_overall, headline
from benchgate.report.markdown import render_markdown
from benchgate.report.text import render_text
from benchgate.v1 import gate_pb2
from benchgate.v1 import verdict_pb2 as pb


def row(name, status, reason, **fields):
    return pb.Row(
        name=name, metric="time", unit="s", lower_is_better=True, status=status, reason=reason, **fields
    )


def judged(name, status, value, reason=pb.REASON_BEYOND_NOISE, **fields):
    return row(name, status, reason, baseline=0.01, value=value, limit=0.0106, noise_percent=1.2, **fields)


def report(rows, gone=(), status=gate_pb2.CHECK_STATUS_FAILURE, **coverage):
    summary = gate_pb2.CheckSummary(
        status=status,
        revision={"commit": "a" * 40, "base_commit": "b" * 40},
        coverage={"total": len(rows), **coverage},
        environments=[{}],
        run_ids=["one"],
        settings_source="c" * 40,
        overall={"direction": "mixed", "geometric_mean_percent": -9.4},
    )
    return Report(summary, rows, gone)


EVERYTHING = report(
    [
        judged("parse", pb.STATUS_REGRESSED, 0.025, change_low_percent=-155, change_high_percent=-146),
        judged(
            "check",
            pb.STATUS_REGRESSED,
            0.012,
            approval={"author": "team", "reason": "safer", "change": "#7"},
        ),
        row("load", pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR, error="out of memory"),
        judged("sort", pb.STATUS_INSUFFICIENT, 0.0105, pb.REASON_NEEDS_CONFIRMATION),
        judged("hash", pb.STATUS_IMPROVED, 0.007),
        row("draw", pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK, value=2.0),
        judged(
            "copy",
            pb.STATUS_STABLE,
            0.01,
            baseline_lag=3,
            baseline_commit="d" * 40,
            lag_reason=pb.LAG_REASON_OTHER_MACHINE,
        ),
    ],
    [pb.Vanished(name="legacy")],
    judged=4,
    regressed=2,
    blocking=1,
    acknowledged=1,
    errored=1,
    suspects=1,
    improved=1,
    vanished=1,
)


@pytest.mark.parametrize(("file", "render"), [("check.txt", render_text), ("check.md", render_markdown)])
def test_golden(file, render):
    golden, text = Path(__file__).with_name(file), click.unstyle(render(EVERYTHING))
    if os.environ.get("UPDATE_GOLDEN"):
        golden.write_text(text)
    assert text == golden.read_text()


def test_suspect_leads_the_headline_and_forbids_an_all_clear():
    rows = [
        judged("a", pb.STATUS_INSUFFICIENT, 0.0105, pb.REASON_NEEDS_CONFIRMATION),
        judged("b", pb.STATUS_STABLE, 0.01),
    ]
    passing = report(rows, status=gate_pb2.CHECK_STATUS_SUCCESS, judged=1, suspects=1)
    assert headline(passing) == "1 unconfirmed suspect (`benchgate run -- CMD` settles it); judged 1 of 2"
    assert "no regressions" not in render_text(passing).lower()


def test_names_cannot_drive_the_terminal():
    text = render_text(report([judged("a\x1b[2J\rb\n\u202ec", pb.STATUS_REGRESSED, 1.0)], blocking=1))
    assert not any(control in text for control in ("\x1b[2J", "\r", "\u202e", "b\n"))


@pytest.mark.parametrize(
    ("status", "kind", "expected"),
    [
        ("PENDING", "MISSING_SHARDS", "missing shards, 1 unconfirmed suspect"),
        ("ACTION_REQUIRED", "HARNESS_FAILED", "harness failed, 1 unconfirmed suspect"),
        ("ACTION_REQUIRED", "ERRORED_ROWS", "1 failed result, 1 unconfirmed suspect"),
    ],
)
def test_what_holds_a_check_up_leads_its_headline(status, kind, expected):
    held = report([], status=f"CHECK_STATUS_{status}", suspects=1, errored=1)
    held.summary.problems.add(kind=f"PROBLEM_KIND_{kind}")
    assert headline(held).startswith(expected)
    assert headline(held).count("1 failed result") == 1


@pytest.mark.parametrize("bound", [{"budget": 5e6}, {"rule": "static", "limit": 5e6}])
def test_a_value_just_over_its_bound_is_printed_apart_from_it(bound):
    over = pb.Row(
        name="app.js",
        unit="B",
        value=5.001e6,
        status=pb.STATUS_REGRESSED,
        reason=pb.REASON_OVER_BUDGET,
        **bound,
    )
    assert re.findall(r"\S+ MiB", render_text(report([over], blocking=1))) == ["4.769 MiB", "4.768 MiB"]


def test_a_large_mean_is_not_called_no_change():
    overall = pb.Overall(direction="none", geometric_mean_percent=-200)
    assert describe_overall(overall) == "Overall: nothing was judged a change; geometric mean 200% worse."
