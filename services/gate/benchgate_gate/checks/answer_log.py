"""How a check was asked, as the query of its page, and the record of each answer that was given."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cachetools import LRUCache

from benchgate.history.plan import Plan
from benchgate.model.addresses import page_path
from benchgate.model.identity import hash64, is_checkout
from benchgate.model.reports import Report
from benchgate.report.headline import headline, notes
from benchgate.report.words import enum_word
from benchgate.runtime.host import Host
from benchgate.store.check_answers import CheckAnswerTable
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer, AnswerReport
from benchgate.v1.verdict_pb2 import BaselineSelector, Comparison

# A commit may have runs of several changes, and these say whose check it is.
_ALWAYS_STATED = ("repository", "commit", "diff_hash", "branch", "pull_request", "pipeline")

logger = logging.getLogger(__name__)

_CHECKS_IN_MEMORY = 10_000
_ROWS_KEPT = 1000  # the worst; all of a large suite's would take megabytes for each answer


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
        self._written: LRUCache[tuple[object, ...], tuple[int, bool]] = LRUCache(_CHECKS_IN_MEMORY)
        host.on_stop(self._writer.shutdown)

    def record(self, comparison: Comparison, plan: Plan, report: Report) -> None:
        if plan.revision.diff_hash or comparison.unrecorded:
            return
        # A check that was asked another way must not replace the plain one's answer.
        options = comparison_options(comparison) | {"settings": comparison.HasField("settings") and "own"}
        if plan.rests_on_asker:
            options["asked_by"] = plan.revision.pipeline or "another job"
        default = plan.revision.default_branch
        targets = {each.run.revision.target_branch or default for each in plan.candidate}
        if comparison.revision.target_branch not in targets:
            options["base"] = comparison.revision.target_branch
        with suppress(RuntimeError):  # the server is stopping
            variant = page_path("", options).removeprefix("?")
            self._writer.submit(self._write, comparison, variant, plan, report, time.time_ns() // 1000)

    def flush(self) -> None:
        """Returns once the answers that this process has given are stored."""
        with suppress(RuntimeError):
            self._writer.submit(int).result()

    def _write(self, comparison: Comparison, variant: str, plan: Plan, report: Report, given_at: int) -> None:
        revision, pipeline = plan.revision, comparison.revision.pipeline
        has_measured = any(
            each.run.revision.pipeline == pipeline and each.run.untrusted >= comparison.revision.unverified
            for each in plan.candidate
        )
        from_ci = bool(pipeline) and has_measured and not (is_checkout(pipeline) or plan.rests_on_asker)
        key = (revision.repository, revision.commit, revision.branch, revision.pull_request, variant)
        digest = hash64(plan.fingerprint, report.summary.SerializeToString(deterministic=True))
        if self._written.get(key) in ((digest, from_ci), (digest, True)):
            return
        answer = Answer(
            id=given_at,
            revision=revision,
            status=report.summary.status,
            headline=headline(report),
            doubtful=report.is_doubtful,
            query=page_path("", check_query(comparison, plan)).removeprefix("?"),
            variant=variant,
            from_ci=from_ci,
            digest=digest,
        )
        answer.time.FromMicroseconds(given_at)
        try:
            self._given.put(answer, _kept(comparison, report))
            self._table.put(report, variant, max(each.store_time.seconds for each in plan.candidate))
            self._written[key] = digest, from_ci
        except Exception:
            logger.exception("a check's answer was not stored for the pages and dashboards")


def _kept(comparison: Comparison, report: Report) -> AnswerReport:
    return AnswerReport(
        comparison=comparison,
        summary=report.summary,
        rows=report.rows[:_ROWS_KEPT],
        vanished=report.vanished[:_ROWS_KEPT],
        omitted_count=sum(max(len(each) - _ROWS_KEPT, 0) for each in (report.rows, report.vanished)),
        notes=notes(report),
    )
