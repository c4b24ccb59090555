"""How a check was asked, as the query of its page, and the record of each answer that was given."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from benchgate.history.plan import Plan
from benchgate.model.addresses import page_path
from benchgate.model.identity import hash64, is_checkout
from benchgate.model.limits import MAX_NAME_CHARACTERS
from benchgate.model.reports import Report, notable_rows
from benchgate.report.headline import headline, notes
from benchgate.report.words import enum_word
from benchgate.runtime.host import Host
from benchgate.store.check_answers import CheckAnswerTable
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer, AnswerReport
from benchgate.v1.verdict_pb2 import BaselineSelector, Comparison, Row, Vanished

# A commit may have runs of several changes, and these say whose check it is.
_ALWAYS_STATED = ("repository", "commit", "diff_hash", "branch", "pull_request", "pipeline")

logger = logging.getLogger(__name__)

_ROWS_KEPT = 1000  # the worst; all of a large suite's would take megabytes for each answer
_SENDING_SECONDS = 0.1  # how long the wording of an answer lets its sending have the interpreter


def check_query(comparison: Comparison, plan: Plan) -> dict[str, object]:
    """Returns the query that makes the check page ask the same, less what the gate takes from the stored runs."""
    stored = plan.candidate[-1].run.revision if plan.candidate else Revision()
    revision = {
        field.name: value
        for field, value in plan.revision.ListFields()
        if field.name in _ALWAYS_STATED
        or (getattr(comparison.revision, field.name) and value != getattr(stored, field.name))
        if field.name != "edit_sample"  # bytes have no place in an address
    }
    return revision | comparison_options(comparison)


def comparison_options(comparison: Comparison) -> dict[str, object]:
    return {
        "baseline": enum_word(BaselineSelector, comparison.baseline),
        "run_ids": list(comparison.run_ids),
        "baseline_run_ids": list(comparison.baseline_run_ids),
    }


class AnswerLog:
    """Stores checks' answers for the pages and the dashboards, without holding an answer up."""

    def __init__(self, host: Host) -> None:
        self._table = CheckAnswerTable(host.store.database)
        self._given = GivenAnswerTable(host.store.database)
        # One thread, so that answers are stored in the order in which they were given.
        self._writer = ThreadPoolExecutor(1, "answer-log")
        host.on_stop(self._writer.shutdown)

    def record(self, comparison: Comparison, plan: Plan, report: Report, sent: Event | None) -> None:
        if plan.revision.diff_hash or comparison.unrecorded:
            return
        # A check that was asked another way must not replace the plain one's answer.
        options = comparison_options(comparison) | {"settings": comparison.HasField("settings") and "own"}
        if plan.rests_on_asker:
            options["asked_by"] = plan.revision.pipeline or "another job"
        default = plan.revision.default_branch
        targets = {each.run.revision.target_branch or default for each in plan.candidate}
        if targets and comparison.revision.target_branch not in targets:
            options["base"] = comparison.revision.target_branch
        with suppress(RuntimeError):  # the server is stopping
            variant = page_path("", options).removeprefix("?")
            if sent:
                self._writer.submit(sent.wait, _SENDING_SECONDS)
            self._writer.submit(self._write, comparison, variant, plan, report, time.time_ns() // 1000)

    def flush(self) -> None:
        """Returns once the answers that this process has given are stored."""
        with suppress(RuntimeError):
            self._writer.submit(int).result()

    def _write(self, comparison: Comparison, variant: str, plan: Plan, report: Report, given_at: int) -> None:
        answer = Answer(
            id=given_at,
            revision=plan.revision,
            status=report.summary.status,
            doubtful=report.is_doubtful,
            query=page_path("", check_query(comparison, plan)).removeprefix("?"),
            variant=variant,
            from_ci=_is_from_ci(comparison, variant, plan),
            digest=_digest(plan, report),
            check_name=comparison.check_name[:MAX_NAME_CHARACTERS],
        )
        answer.time.FromMicroseconds(given_at)
        try:
            if self._repeats_the_last(answer):
                return
            answer.headline = headline(report)  # it reads every row
            self._given.put(answer, _kept(comparison, report))
            if report.summary.HasField("coverage"):  # it has a verdict
                measured_at = max(each.store_time.seconds for each in plan.candidate)
                self._table.put(report, answer.headline, variant, measured_at)
        except Exception:
            logger.exception("a check's answer was not stored for the pages and dashboards")

    def _repeats_the_last(self, answer: Answer) -> bool:
        """Asks the store, since another gate may have answered otherwise in between."""
        commit = answer.revision.commit
        earlier = self._given.of_commits(answer.revision.repository, [commit])[commit]
        last = next((each for each in reversed(earlier) if _asker(each) == _asker(answer)), None)
        return last is not None and (last.variant, last.digest) == (answer.variant, answer.digest)


def _asker(answer: Answer) -> tuple[object, ...]:
    return answer.revision.branch, answer.revision.pull_request, answer.check_name, answer.from_ci


def _is_from_ci(comparison: Comparison, variant: str, plan: Plan) -> bool:
    """Returns whether CI asked. Any reader can claim a name and a pipeline, and choose options that pass all."""
    asked = comparison.revision
    if asked.unverified and variant:
        return False
    has_measured = any(
        each.run.revision.pipeline == asked.pipeline and each.run.untrusted >= asked.unverified
        for each in plan.candidate
    )
    is_own = bool(asked.pipeline) and has_measured and not is_checkout(asked.pipeline)
    return is_own or (bool(comparison.check_name) and not asked.unverified)


def _digest(plan: Plan, report: Report) -> int:
    changed: list[Row | Vanished] = [*notable_rows(report.rows), *report.vanished]
    said = [report.summary, *(each.approval for each in changed)]
    return hash64(plan.fingerprint, *(each.SerializeToString(deterministic=True) for each in said))


def _kept(comparison: Comparison, report: Report) -> AnswerReport:
    return AnswerReport(
        comparison=comparison,
        summary=report.summary,
        rows=report.rows[:_ROWS_KEPT],
        vanished=report.vanished[:_ROWS_KEPT],
        omitted_count=sum(max(len(each) - _ROWS_KEPT, 0) for each in (report.rows, report.vanished)),
        notes=notes(report),
    )
