"""Checks a change again after a decision about it, so that its page and its status on the forge follow."""

import logging

from benchgate.errors import BenchgateError
from benchgate.model.identity import has_own_branch
from benchgate.model.reports import Report
from benchgate.store import Store
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.gate_pb2 import StatusUpdate
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import ListPushesRequest, Push
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.checks.checker import Checker
from benchgate_gate.checks.statuses import set_status
from benchgate_gate.query.pushes import described, find_pushes

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 20.0


class Rechecker:
    def __init__(self, store: Store, checker: Checker, log: AnswerLog) -> None:
        self._store, self._checker, self._log = store, checker, log

    def after_decision(self, revision: Revision) -> StatusUpdate:
        """Checks the push and its change's newest one, each as it was last asked. The decision stands if that fails."""
        if revision.diff_hash:
            return StatusUpdate()
        try:
            self._log.flush()
            checked = [(push, self._check(push)) for push in self._pushes(revision)]
            self._log.flush()
            updated = [
                bool(report and set_status(report))
                for push, report in checked
                # A pull-request token can claim any number and commit, so its push must be the one that was looked at.
                if not push.superseded
                and (push.revision.commit == revision.commit or not push.revision.unverified)
            ]
            return StatusUpdate(updated=bool(updated) and all(updated))
        except BenchgateError as error:
            logger.warning("a check was not brought up to date after a decision: %s", error)
            return StatusUpdate(failure=str(error))

    def _pushes(self, revision: Revision) -> list[Push]:
        request = ListPushesRequest(repository=revision.repository, pull_request=revision.pull_request)
        if not revision.pull_request and has_own_branch(revision):
            request.branch = revision.branch
        elif not revision.pull_request:
            request.commit = revision.commit
        found = [
            each
            for each in find_pushes(self._store, request)
            if request.branch in ("", each.first.branch)
            if each.first.commit == revision.commit or not each.is_superseded
        ]
        return described(self._store, revision.repository, found)

    def _check(self, push: Push) -> Report | None:
        """Checks the push again. Returns the report if it may stand for the commit on the forge."""
        revision, table = push.revision, GivenAnswerTable(self._store.database)
        given = table.report(revision.repository, revision.commit, push.answer.id)
        comparison = given.comparison if given else Comparison(revision=revision)
        report = self._checker.check(comparison, _WAIT_SECONDS, wait_for_uploads=False)[1]
        # Any reader can ask with a baseline or settings that let everything pass.
        is_vouched_for = not comparison.revision.unverified or any(
            each.from_ci and each.variant == push.answer.variant for each in push.answers
        )
        is_whole = not (comparison.HasField("settings") or comparison.run_ids)
        return report if is_whole and (is_vouched_for or not push.answer.variant) else None
