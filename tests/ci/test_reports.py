"""Users' text stays text in Markdown and in JUnit XML."""

import re

from hypothesis import example, given
from hypothesis import strategies as st
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from benchgate.model.reports import Report
from benchgate.report.junit import render_junit
from benchgate.report.markdown import render_markdown
from benchgate.v1 import gate_pb2
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import Environment

PIECES = [
    *"`|\\*_<>[]()!#@:~&$-\n\r '\"\x00\uffff",
    *["``", "a", "@team", "#12", "GH-3", "<img src=x>", "[x](y)", "https://e.com", "www.e.com", "a@e.com"],
    *["</details>", "<!--", "&#64;team", ":tada:", "```", "\\|"],
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
AUTOMATIC = re.compile(r"@\w|#\d|GH-\d|://|www\.\w|:\w+:")


def report_with(text, status=gate_pb2.CHECK_STATUS_FAILURE):
    def row(status, reason, **fields):
        return pb.Row(name=text, metric=text, unit=text, status=status, reason=reason, **fields)

    moved = {"baseline": 1.0, "value": 2.0, "lower_is_better": True}
    rows = [
        row(pb.STATUS_REGRESSED, pb.REASON_BEYOND_NOISE, **moved),
        row(
            pb.STATUS_REGRESSED,
            pb.REASON_BEYOND_NOISE,
            approval=pb.Approval(author=text, reason=text),
            **moved,
        ),
        row(pb.STATUS_REGRESSED, pb.REASON_BEYOND_NOISE, report_only=True, **moved),
        row(pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR, error=text),
        row(pb.STATUS_MISSING_BASELINE, pb.REASON_NEW_BENCHMARK),
    ]
    summary = gate_pb2.CheckSummary(
        status=status,
        problems=[gate_pb2.Problem(message=f"The harness failed: {text}")],
        environments=[Environment()],
        settings_source=text,
    )
    return Report(summary, rows, [pb.Vanished(name=text, suite=text)])


def parsed(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)


def structure(tokens):
    return [(token.type, token.content if token.type == "html_block" else "") for token in tokens]


@given(hostile)
@example("a`@team`b")
@example("a\\|@team")
def test_no_name_makes_markup_a_link_or_a_mention(text):
    tokens = parsed(render_markdown(report_with(text)))
    assert structure(tokens) == structure(parsed(render_markdown(report_with("plain"))))
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert sum(child.type == "strong_open" for child in children) == 2
    assert not [
        child.content for child in children if child.type == "text" and AUTOMATIC.search(child.content)
    ]


@given(hostile, st.integers(100, 1500))
def test_report_that_is_cut_still_hides_its_names(text, limit):
    markdown = render_markdown(report_with(f"`@team {text} " * 20), limit)
    children = [child for token in parsed(markdown) for child in token.children or ()]
    assert 0 < len(markdown) <= limit
    assert not any(child.type == "text" and "@team" in child.content for child in children)


@given(hostile)
def test_junit_is_well_formed_and_fails_only_what_blocks(text):
    [suite] = JUnitXml.fromstring(render_junit(report_with(text)))
    outcomes = [type(case.result[0]).__name__ if case.result else "" for case in suite]
    assert outcomes == ["Failure", "Failure", "", "", "Error", "Skipped", "Skipped"]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (7, 2, 1, 2)
