"""The ReviewService RPCs: pushes and their answers, decisions, commits, branches and machines."""

from functools import partial
from itertools import chain, islice

import grpc

from benchgate.acks.withdrawals import is_same_change
from benchgate.errors import InvalidInput
from benchgate.history.columns import among
from benchgate.history.summaries import key_of
from benchgate.history.watch import watched_branches
from benchgate.model.identity import repository_name
from benchgate.model.paging import page_of
from benchgate.report.commit_names import may_mean
from benchgate.runtime.host import Host
from benchgate.store.alerts import AlertRules
from benchgate.store.given_answers import GivenAnswerTable
from benchgate.v1 import review_pb2 as pb
from benchgate.v1.records_pb2 import Commit, Revision
from benchgate.v1.review_pb2_grpc import ReviewServiceServicer, add_ReviewServiceServicer_to_server
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.query import decision_log
from benchgate_gate.query.pushes import described, find_pushes

_COMMITS_FOUND = 50
_NAMES_LISTED = 100
_OTHER_BRANCHES = 10


def install(host: Host, log: AnswerLog) -> None:
    host.serve(pb.DESCRIPTOR, add_ReviewServiceServicer_to_server, Review(host, log))


class Review(ReviewServiceServicer):
    def __init__(self, host: Host, log: AnswerLog) -> None:
        self._store, self._log = host.store, log

    def ListPushes(
        self, request: pb.ListPushesRequest, context: grpc.ServicerContext
    ) -> pb.ListPushesResponse:
        repository = request.repository = repository_name(request.repository)
        self._log.flush()
        found = find_pushes(self._store, request)
        # The answers of a whole page are read at once, so it is cut before they are known.
        page, token = page_of(found, request, lambda _: pb.Push())
        start = int(request.page_token or 0)
        return pb.ListPushesResponse(
            pushes=described(self._store, repository, found[start : start + len(page)]),
            next_page_token=token,
            total_size=len(found),
        )

    def GetAnswer(self, request: pb.GetAnswerRequest, context: grpc.ServicerContext) -> pb.GetAnswerResponse:
        table = GivenAnswerTable(self._store.database)
        return pb.GetAnswerResponse(
            report=table.report(repository_name(request.repository), request.commit, request.id)
        )

    def ListDecisions(
        self, request: pb.ListDecisionsRequest, context: grpc.ServicerContext
    ) -> pb.ListDecisionsResponse:
        repository = repository_name(request.repository)
        with self._store.journals.current(repository) as journal:
            found = list(decision_log.acknowledgements(journal))
            if not request.HasField("change"):
                found += decision_log.about_history(journal)
        if request.HasField("change"):
            found = [each for each in found if is_same_change(each.revision, request.change)]
        else:
            found += decision_log.about_alerts(AlertRules(self._store.database), repository)
        found = [each for each in found if each.stands or not request.standing]
        if request.HasField("time"):
            found = [each for each in found if each.signature.time == request.time]
        else:
            for each in found:
                del each.names[_NAMES_LISTED:]
        found.sort(key=lambda each: -each.signature.time.ToNanoseconds())
        page, token = page_of(found, request, lambda decision: decision)
        return pb.ListDecisionsResponse(decisions=page, next_page_token=token, total_size=len(found))

    def FindCommits(
        self, request: pb.FindCommitsRequest, context: grpc.ServicerContext
    ) -> pb.FindCommitsResponse:
        text = request.search.strip()
        is_named = partial(may_mean, text)
        if not text:
            return pb.FindCommitsResponse()
        journals, repository = self._store.journals, repository_name(request.repository)
        mentioning = journals.mentioning(repository, text)
        with journals.current(repository) as journal:
            # The graph lacks what only a pull-request token has described.
            named: dict[str, Revision] = {}
            uploads = journal.submissions.since(0)[::-1]
            for each in uploads[among(uploads["id"], mentioning)].submissions:
                revision = each.run.revision
                if revision.pull_request or is_named(revision.commit):
                    named |= dict.fromkeys(
                        filter(is_named, (revision.commit, revision.head_commit)), revision
                    )
            measured = (
                journal.graph.seen_from(revision).get(commit) or Commit(id=commit)
                for commit, revision in named.items()
            )
            others = (
                commit
                for commit in journal.graph.records_among(mentioning)
                if commit.id not in named
                and (is_named(commit.id) or text.casefold() in commit.subject.casefold())
            )
            return pb.FindCommitsResponse(commits=islice(chain(measured, others), _COMMITS_FOUND))

    def ListChoices(
        self, request: pb.ListChoicesRequest, context: grpc.ServicerContext
    ) -> pb.ListChoicesResponse:
        with self._store.journals.current(repository_name(request.repository)) as journal:
            environments = journal.environments
            chosen = request.branch or journal.default_branch
            if chosen != journal.default_branch and not journal.of_branch(chosen):
                raise InvalidInput(
                    f"{journal.repository} has no runs of a branch {chosen[:200]!r}; "
                    f"its default branch is {journal.default_branch}"
                )
            asked = [key for key, each in environments.items() if each.machine_key == request.machine]
            if request.machine and not asked:
                raise InvalidInput(f"{journal.repository} has no runs on a machine {request.machine[:200]!r}")
            pushes = journal.submissions.since(0).which("is_branch_push")[::-1]
            newest = pushes.first_of_each("branch")[:_OTHER_BRANCHES].read()
            recent = [each.run.revision.branch for each in newest]
            own = pushes[pushes["branch"] == key_of(chosen)].first_of_each("lane")
            lanes = [journal.lanes[key][0] for key in own["lane"].tolist()]
            used = [environments[key] for key in chain(*lanes, asked)]
            return pb.ListChoicesResponse(
                branches=dict.fromkeys([*watched_branches(journal), *recent, chosen]),
                machines={each.machine_key: each for each in used}.values(),
            )
