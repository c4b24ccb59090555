"""Alerts as Markdown, for an issue or a comment on the pull request that caused them."""

import re
import shlex
from collections.abc import Sequence

from benchgate.report.alert_text import alert_headline, alert_lines, listed_findings
from benchgate.report.markdown import charts_link, code, plain
from benchgate.report.words import printable, short_commit
from benchgate.v1.alert_pb2 import Alert

_TITLE_CHARACTERS = 250  # GitHub takes 256
_QUOTED_CHARACTERS = 300
_ALERTS_SHOWN = 3
_BULLET = re.compile(r"\A( *)(?:[•◦] )?")


def alert_title(alert: Alert) -> str:
    return printable(f"Regression on {alert.branch}: {alert_headline(alert, str)}")[:_TITLE_CHARACTERS]


def render_alerts_markdown(alerts: Sequence[Alert]) -> str:
    first = alerts[0]
    finding = listed_findings(first)[0][0]
    bless = [
        "benchgate",
        "bless",
        finding.name[:_QUOTED_CHARACTERS],
        "--commit",
        short_commit(finding.latest.commit),
        *(f"--testbed={each[:_QUOTED_CHARACTERS]}" for each in [finding.environment.testbed] if each),
    ]
    cure = (
        "benchgate updates this, and closes it when the level is back. If the change is intended, run "
        f"{code(f'{shlex.join(bless)} --reason TEXT')}, with the `--archive` or `--server` that CI uses."
    )
    return (
        "\n\n".join([f"### ❌ benchgate: {plain(first.branch)} has regressed", *_blocks(alerts), cure]) + "\n"
    )


def render_closed_markdown(alerts: Sequence[Alert], branch: str, heirs: Sequence[int]) -> str:
    """Returns the last words of a notice, whose alerts are resolved, or told in other issues or pull requests."""
    if heirs:
        return f"### benchgate: this regression is followed in {', '.join(f'#{each}' for each in heirs)}\n"
    heading = f"### ✅ benchgate: this regression of {plain(branch)} is closed"
    unknown = "It was mended or accepted, or later runs put it at another commit. `benchgate scan` shows what is open."
    return "\n\n".join([heading, *(_blocks(alerts) or [unknown])]) + "\n"


def _blocks(alerts: Sequence[Alert]) -> list[str]:
    blocks = []
    for alert in alerts[:_ALERTS_SHOWN]:
        where, *findings = alert_lines(alert, lambda text: code(text[:_QUOTED_CHARACTERS]))
        blocks += [
            where,
            "\n".join(_BULLET.sub(r"\1- ", each) for each in findings),
            *charts_link(alert.chart_url),
        ]
    return blocks
