"""Checks a change again after a decision about it, so that its page and its status on the forge follow."""

import logging

from benchgate.errors import BenchgateError
from benchgate.model.identity import has_own_branch
from benchgate.model.reports import Report
from benchgate.store import Store
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1.gate_pb2 import StatusUpdate
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.review_pb2 import Answer, ListPushesRequest, Push
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.checks.checker import Checker
from benchgate_gate.checks.statuses import set_status
from benchgate_gate.query.pushes import described, find_pushes, standing_answers

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 20.0


class Rechecker:
    def __init__(self, store: Store, checker: Checker, log: AnswerLog) -> None:
        self._store, self._checker, self._log = store, checker, log

    def after_decision(self, revision: Revision) -> StatusUpdate:
        """Repeats each check of the push, and of its change's newest one. The decision stands if that fails."""
        if revision.diff_hash:
            return StatusUpdate()
        try:
            self._log.flush()
            checked = [
                (push, answer, self._check(push, answer))
                for push in self._pushes(revision)
                for answer in standing_answers(push.answers) or [Answer()]
            ]
            self._log.flush()
            updated = [
                _may_set(push, answer, report, revision) and set_status(report, answer.check_name)
                for push, answer, report in checked
            ]
            newest = [done for done, (push, *_) in zip(updated, checked, strict=True) if not push.superseded]
            return StatusUpdate(updated=bool(newest) and all(newest))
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
            if request.branch in ("", each.first.run.revision.branch)
            if each.first.run.revision.commit == revision.commit or not each.is_superseded
        ]
        return described(self._store, revision.repository, found)

    def _check(self, push: Push, answer: Answer) -> Report:
        """Checks the push as it was asked for that answer."""
        revision = push.revision
        given = GivenAnswerTable(self._store.database).report(revision.repository, revision.commit, answer.id)
        comparison = given.comparison if given else Comparison(revision=revision)
        return self._checker.check(comparison, _WAIT_SECONDS, wait_for_uploads=False)[1]


def _may_set(push: Push, answer: Answer, report: Report, decided: Revision) -> bool:
    """Returns whether the report may replace the status that was set from that answer."""
    if answer.variant and not answer.from_ci:
        return False
    # A pull-request token can claim any number and commit, so only a push that was looked at turns green.
    return not (report.passes and push.revision.unverified and push.revision.commit != decided.commit)
