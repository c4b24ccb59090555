"""Puts a check's report on a forge: a commit status, and one comment on the pull request."""

from collections.abc import Iterable
from dataclasses import dataclass

from benchgate.acks.records import accepted_changes, without_repaired
from benchgate.client.forge.forge import Comment, Forge
from benchgate.client.forge.hidden import HiddenLine
from benchgate.model.reports import Report, awaits_base, blocks, is_worse
from benchgate.report.headline import headline
from benchgate.report.markdown import code, render_markdown
from benchgate.report.sections import ACK_COMMENT
from benchgate.v1.gate_pb2 import CHECK_STATUS_PENDING, PROBLEM_KIND_BASE_UNMEASURED
from benchgate.v1.records_pb2 import Acknowledgement, Revision
from benchgate.v1.verdict_pb2 import Comparison

MAX_CHARACTERS = 65_536
# Room for about a thousand rows, which leaves a quarter of the comment to the report at worst.
MAX_NOTES_CHARACTERS = 48_000
# For the lines that acknowledgements add to the comment.
_SPARE_CHARACTERS = 2000


class Notes(HiddenLine):
    """What the comment's hidden first line keeps, since a pull request's job throws its store away."""

    tag = "benchgate"
    name: str  # of the check
    offer: bytes  # an Acknowledgement, dated as the report, of all that is open; what blocks comes first
    blocking: int  # how many regressions block, whether or not the offer had room for them
    has_problems: bool  # the check would not pass even with those accepted
    given: list[bytes]
    options: bytes = b""  # a Comparison, with the runs and the baseline that the job chose

    def offered(self) -> Acknowledgement:
        return Acknowledgement.FromString(self.offer)

    def comparison(self) -> Comparison:
        """Returns the check as its job asked for it."""
        comparison = Comparison(revision=self.offered().revision, check_name=self.name)
        comparison.MergeFromString(self.options)
        return comparison

    def acknowledgements(self) -> list[Acknowledgement]:
        return [Acknowledgement.FromString(each) for each in self.given]


@dataclass(frozen=True, slots=True)
class OwnComment:
    comment: Comment
    notes: Notes
    text: str


def own_comments(forge: Forge, comments: Iterable[Comment]) -> list[OwnComment]:
    """Returns the reports that benchgate wrote."""
    return [
        OwnComment(each, notes, each.body.partition("\n")[2])
        for each in comments
        if Notes.tag in each.body  # spares most jobs the request for their login
        if each.author == forge.login and (notes := Notes.of(each.body))
    ]


def proposed_commit(revision: Revision) -> str:
    """Returns the commit where the forge looks for a required status: the pull request's or merge group's head."""
    return revision.commit if revision.merge_queue else revision.head_commit or revision.commit


def set_status(forge: Forge, revision: Revision, name: str, state: str, description: str, url: str) -> None:
    with forge.trying_to("set the commit status", "statuses: write"):
        forge.set_status(proposed_commit(revision), name, state, description, url)


def publish_status(forge: Forge, report: Report, name: str, url: str) -> None:
    is_pending = report.summary.status == CHECK_STATUS_PENDING
    state = "success" if report.passes else "pending" if is_pending else "failure"
    set_status(forge, report.summary.revision, name, state, headline(report), url)


def publish_comment(forge: Forge, report: Report, name: str, *, always: bool, has_server: bool) -> None:
    revision = report.summary.revision
    if not (number := revision.pull_request) or revision.merge_queue:
        return
    with forge.trying_to("comment on the pull request", "pull-requests: write"):
        own = [each for each in own_comments(forge, forge.comments(number)) if each.notes.name == name]
        # A job that a later push has overtaken leaves the comment to that push's job.
        if not (own or always or _is_news(report)) or forge.pull(number).head != proposed_commit(revision):
            return
        kept = (without_repaired(one, report) for each in own for one in each.notes.acknowledgements())
        given = list(
            dict.fromkeys(each.SerializeToString(deterministic=True) for each in kept if each.changes)
        )
        body = _body(forge, report, name, given, by_comment=forge.answers_comments or not has_server)
        if not own:
            forge.add_comment(number, body)
            return
        forge.edit_comment(own[0].comment, body)
        for double in own[1:]:  # two jobs both found none, or a request was repeated
            forge.delete_comment(double.comment)


def _is_news(report: Report) -> bool:
    coverage = report.summary.coverage
    is_red = not report.passes and report.summary.status != CHECK_STATUS_PENDING
    return is_red or report.is_doubtful or any((coverage.regressed, coverage.improved, coverage.vanished))


def _how_to_accept(forge: Forge, *, by_comment: bool) -> str:
    comment = f"the comment `{ACK_COMMENT} NAME --reason TEXT`, or all of them with `'*'` for the name"
    how = comment if by_comment else "`benchgate ack` on the branch"
    return how if forge.answers_comments else f"{how}, and then retry the job that checks"


def _body(forge: Forge, report: Report, name: str, given: list[bytes], *, by_comment: bool) -> str:
    first_line = _notes(report, name, given).first_line()
    footer = f"\nCheck {code(name)}."
    if report.summary.coverage.blocking:
        footer += (
            f" A maintainer can accept a regression with {_how_to_accept(forge, by_comment=by_comment)}."
        )
    room = MAX_CHARACTERS - _SPARE_CHARACTERS - len(first_line) - len(footer)
    return first_line + render_markdown(report, room, acks_by_comment=by_comment) + footer


def _notes(report: Report, name: str, given: list[bytes]) -> Notes:
    summary = report.summary
    rows = [row for row in report.rows if is_worse(row) and not row.HasField("approval")]
    rows.sort(key=lambda row: not blocks(row))
    vanished = [each for each in report.vanished if not each.HasField("approval")]
    changes = accepted_changes(rows, vanished, {each.id: each for each in summary.environments})
    # Accepting the regressions that an unmeasured base leaves in doubt also ends that doubt.
    is_lasting = any(awaits_base(row) and not is_worse(row) for row in report.rows)
    has_problems = is_lasting or any(each.kind != PROBLEM_KIND_BASE_UNMEASURED for each in summary.problems)
    asked = report.comparison
    options = Comparison(
        baseline=asked.baseline, run_ids=asked.run_ids, baseline_run_ids=asked.baseline_run_ids
    ).SerializeToString()
    while True:
        offer = Acknowledgement(revision=summary.revision, changes=changes)
        offer.create_time.GetCurrentTime()
        notes = Notes(
            name, offer.SerializeToString(), summary.coverage.blocking, has_problems, given, options
        )
        if not changes or len(notes.first_line()) <= MAX_NOTES_CHARACTERS:
            return notes
        changes = changes[: len(changes) * 3 // 4]
