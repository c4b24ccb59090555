"""Puts a branch's alerts on GitHub: a comment on the merged pull request that caused one, or else an issue.

Which of them are open is kept on GitHub, under a label, since a store that was rebuilt has forgotten its alerts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from github.Issue import Issue

from benchgate.client.forge.forge import Comment
from benchgate.client.forge.github import GitHub
from benchgate.client.forge.hidden import HiddenLine
from benchgate.report.alert_markdown import alert_title, render_alerts_markdown, render_closed_markdown
from benchgate.v1.alert_pb2 import ALERT_KIND_DRIFT, ALERT_KIND_STEP, ALERT_STATE_RESOLVED, Alert

LABEL = "benchgate-regression"
# A long history that is watched for the first time must not flood the repository.
_NEWEST_COMMITS, _NEW_AT_ONCE = 50, 5


class Mark(HiddenLine):
    """What a notice's hidden first line keeps."""

    tag = "benchgate-alert"
    name: str  # of the check
    branch: str
    alert_ids: list[str]
    commits: list[str]  # the ends and the likeliest commit of each alert's range
    is_open: bool = True

    def is_of(self, alert: Alert) -> bool:
        return alert.id in self.alert_ids or not set(self.commits).isdisjoint(_commits(alert))


@dataclass(frozen=True, slots=True)
class Notice:
    """An issue that benchgate opened, or its comment on a pull request."""

    thread: Issue
    comment: Comment | None
    body: str
    mark: Mark


class AlertPublisher:
    def __init__(self, github: GitHub, name: str, branch: str) -> None:
        self._github, self._name, self._branch = github, name, branch

    def publish(
        self, alerts: Sequence[Alert], tip_position: int, is_measured: Callable[[Sequence[str]], bool]
    ) -> Iterator[str]:
        """Brings the notices up to date with all the repository's alerts, and yields what it did.

        A notice is closed only if one of its commits `is_measured`: a store that lost its history cannot tell.
        """
        own = [
            e for e in alerts if e.branch == self._branch and e.kind in (ALERT_KIND_STEP, ALERT_KIND_DRIFT)
        ]
        resolved = [each for each in own if each.state == ALERT_STATE_RESOLVED]
        with self._github.trying_to("publish the regressions", "issues: write` and `pull-requests: write"):
            threads = self._github.repository.get_issues(state="all", labels=[LABEL], direction="asc")
            notices = [notice for thread in threads for notice in self._notices(thread)]
            unresolved = [each for each in own if each.state != ALERT_STATE_RESOLVED]
            wanted: dict[int, list[Alert]] = defaultdict(list)
            for alert in _worth_telling(unresolved, notices, tip_position):
                wanted[self._thread_for(alert, notices)].append(alert)
            unplaced = wanted.pop(0, [])
            for number, theirs in wanted.items():
                yield from self._tell(number, theirs, [e for e in notices if e.thread.number == number])
            for each in notices:
                if each.mark.is_open and each.thread.number not in wanted and is_measured(each.mark.commits):
                    yield self._close(each, resolved, wanted)
            yield from map(self._open_issue, unplaced)  # last, since a repository may have turned issues off

    def _thread_for(self, alert: Alert, notices: Sequence[Notice]) -> int:
        """Returns the number of the alert's issue, or else of its pull request, or 0."""
        issues = (each.thread.number for each in notices if each.mark.is_of(alert) and not each.comment)
        return next(issues, 0) or self._pull_request_of(alert)

    def _pull_request_of(self, alert: Alert) -> int:
        """Returns the merged pull request that brought the alert's whole range, or 0."""
        ends = {alert.earliest.commit, alert.latest.commit}
        brought = [{each.number for each in self._github.pulls_of(end) if each.is_merged} for end in ends]
        return min(set.intersection(*brought), default=0)

    def _tell(self, number: int, alerts: Sequence[Alert], labelled: Sequence[Notice]) -> Iterator[str]:
        body, notices = self._body(alerts), labelled
        if not labelled:
            thread = self._github.repository.get_issue(number)
            notices = self._notices(thread)  # one that was closed opens again
            thread.add_to_labels(LABEL)
        if not notices:
            self._github.add_comment(number, body)
            yield f"Commented on #{number}."
        elif notices[0].body.split() != body.split():
            self._edit(notices[0], body)
            yield f"Updated #{number}."
        for double in notices[1:]:  # two jobs both found none
            assert double.comment
            self._github.delete_comment(double.comment)

    def _open_issue(self, alert: Alert) -> str:
        opened = self._github.repository.create_issue(alert_title(alert), self._body([alert]), labels=[LABEL])
        return f"Opened issue #{opened.number}."

    def _close(self, notice: Notice, resolved: Sequence[Alert], wanted: Mapping[int, Sequence[Alert]]) -> str:
        """Closes a notice, with how its alerts ended or in which threads they go on."""
        heirs = [number for number, theirs in wanted.items() if any(map(notice.mark.is_of, theirs))]
        text = render_closed_markdown(list(filter(notice.mark.is_of, resolved)), self._branch, heirs)
        self._edit(notice, msgspec.structs.replace(notice.mark, is_open=False).first_line() + text)
        if not notice.comment:
            notice.thread.edit(state="closed")
        # Another check may have a comment of its own on the pull request.
        if not (notice.comment and any(each.mark.is_open for each in self._all_notices(notice.thread))):
            notice.thread.remove_from_labels(LABEL)
        return f"Closed the notice in #{notice.thread.number}."

    def _edit(self, notice: Notice, body: str) -> None:
        if notice.comment:
            self._github.edit_comment(notice.comment, body)
        else:
            notice.thread.edit(body=body)

    def _notices(self, thread: Issue) -> list[Notice]:
        own = (self._name, self._branch)
        return [each for each in self._all_notices(thread) if (each.mark.name, each.mark.branch) == own]

    def _all_notices(self, thread: Issue) -> Iterator[Notice]:
        """Yields every check's notices there. Anyone can copy the first line, so the author decides."""
        texts: list[tuple[str, str, Comment | None]] = [(thread.user.login, thread.body or "", None)]
        if thread.pull_request:
            texts = [(each.author, each.body, each) for each in self._github.comments(thread.number)]
        for author, body, comment in texts:
            if author == self._github.login and (mark := Mark.of(body)):
                yield Notice(thread, comment, body, mark)

    def _body(self, alerts: Sequence[Alert]) -> str:
        commits = sorted({commit for each in alerts for commit in _commits(each)})
        mark = Mark(self._name, self._branch, [each.id for each in alerts], commits)
        return mark.first_line() + render_alerts_markdown(alerts)


def _worth_telling(alerts: Sequence[Alert], notices: Sequence[Notice], tip_position: int) -> Iterator[Alert]:
    """Yields the alerts that have a notice, and the first few recent ones that have none."""
    room = _NEW_AT_ONCE
    for alert in alerts:
        if any(each.mark.is_of(alert) for each in notices):
            yield alert
        elif room and alert.latest.position > tip_position - _NEWEST_COMMITS:
            room -= 1
            yield alert


def _commits(alert: Alert) -> set[str]:
    return {alert.earliest.commit, alert.likeliest.commit, alert.latest.commit}
