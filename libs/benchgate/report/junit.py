"""A check's report as JUnit XML, which most CI systems show. It has a failure exactly when the check has."""

from io import BytesIO

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite
from junitparser.junitparser import FinalResult

from benchgate.model.reports import Report, may_block
from benchgate.report.headline import headline, notes, status_word
from benchgate.report.places import place_labels
from benchgate.report.reasons import explain
from benchgate.report.sections import describe_row
from benchgate.report.words import amount, printable
from benchgate.v1.verdict_pb2 import STATUS_ERRORED, STATUS_IMPROVED, STATUS_REGRESSED, STATUS_STABLE, Row

_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), " ")


def render_junit(report: Report) -> bytes:
    verdict = f"{status_word(report)}: {headline(report)}"
    details = [problem.message for problem in report.summary.problems] + notes(report)
    cases = [_case("benchgate", "check", None if report.passes else Failure, verdict, *details)]
    labels = place_labels(report.summary.environments)
    for row in report.rows:
        metric = f"{row.metric} {labels[row.environment_id]}".strip()
        cases.append(_case(row.name, metric, _outcome(row), _message(row), explain(row)))
    cases += [
        _case(each.name, f"{each.metric} vanished".strip(), Skipped, "Only the baseline has it.")
        for each in report.vanished
    ]
    suite, document = TestSuite("benchgate"), JUnitXml()
    suite.add_testcases(cases)
    document.add_testsuite(suite)
    document.write(content := BytesIO())
    return content.getvalue()


def _outcome(row: Row) -> type[FinalResult] | None:
    if row.status == STATUS_REGRESSED:
        return Failure if may_block(row) else None
    if row.status == STATUS_ERRORED and may_block(row):
        return Error
    return None if row.status in (STATUS_STABLE, STATUS_IMPROVED) else Skipped


def _message(row: Row) -> str:
    if not (row.HasField("baseline") and row.HasField("value")):
        return row.error or explain(row)
    accepted = f"; acknowledged by {row.approval.author}" if row.HasField("approval") else ""
    return f"{describe_row(row)}: {amount(row.baseline, row.unit)} to {amount(row.value, row.unit)}{accepted}"


def _case(group: str, name: str, outcome: type[FinalResult] | None, *lines: str) -> TestCase:
    case = TestCase(_clean(name), _clean(group))
    if outcome:
        case.result = [outcome(_clean(lines[0]))]
    case.system_out = "\n".join(map(_clean, lines))
    return case


def _clean(text: str) -> str:
    return printable(text).translate(_NOT_IN_XML)
