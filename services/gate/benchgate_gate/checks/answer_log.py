"""Copies each check's answer to a table that SQL can read, without holding the answer up."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cachetools import LRUCache

from benchgate.history.plan import Plan
from benchgate.model.identity import hash64
from benchgate.model.links import page_path
from benchgate.model.reports import Report
from benchgate.runtime.host import Host
from benchgate.store.check_answers import CheckAnswerTable
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.checks.check_link import comparison_options

logger = logging.getLogger(__name__)

_CHECKS_IN_MEMORY = 10_000


class AnswerLog:
    def __init__(self, host: Host) -> None:
        self._table = CheckAnswerTable(host.store.database)
        # One thread, so that answers are stored in the order in which they were given.
        self._writer = ThreadPoolExecutor(1, "answer-log")
        self._written: LRUCache[tuple[object, ...], int] = LRUCache(_CHECKS_IN_MEMORY)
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
            self._writer.submit(self._write, page_path("", options).removeprefix("?"), plan, report)

    def _write(self, variant: str, plan: Plan, report: Report) -> None:
        revision = plan.revision
        key = (revision.repository, revision.commit, revision.branch, revision.pull_request, variant)
        digest = hash64(plan.fingerprint, report.summary.SerializeToString(deterministic=True))
        if self._written.get(key) == digest:
            return
        try:
            self._table.put(report, variant, max(each.store_time.seconds for each in plan.candidate))
            self._written[key] = digest
        except Exception:
            logger.exception("a check's answer was not copied for the dashboards")
