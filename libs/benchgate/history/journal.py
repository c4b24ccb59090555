"""Everything that is known of one repository apart from the numbers, indexed for look-up."""

from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Iterable

from benchgate.history.branch import BranchState
from benchgate.history.decisions import Decisions
from benchgate.history.graph import CommitGraph
from benchgate.v1.records_pb2 import (
    PAIRED_SIDE_BASE,
    Acknowledgement,
    Commit,
    Environment,
    Exclusion,
    JournalEntry,
    Revision,
    Submission,
)

FALLBACK_DEFAULT_BRANCH = "main"

Stream = tuple[tuple[int, ...], str, int, bool]  # environments, suite, shard, and whether it is partial


def store_order(submission: Submission) -> tuple[int, int, int]:
    return (submission.store_time.seconds, submission.store_time.nanos, submission.id)


def stream_of(submission: Submission) -> Stream:
    """Uploads of one stream are the same CI job at different commits."""
    run = submission.run
    return (tuple(each.id for each in submission.environments), run.suite, run.shard.index, run.partial)


def is_branch_push(revision: Revision) -> bool:
    """True for the branch's own commit, as opposed to a proposal for it or uncommitted work."""
    proposed = revision.pull_request or revision.merge_queue or revision.from_fork
    return bool(revision.branch) and not proposed and not revision.diff_hash


class Journal:
    """Entries may be applied in any order, so every process that has read the same ones agrees."""

    def __init__(self, repository: str) -> None:
        self.repository = repository
        self.version = 0  # grows with every entry
        self.graph = CommitGraph()
        self.submissions: dict[int, Submission] = {}
        self.environments: dict[int, Environment] = {}
        self.acknowledgements: list[Acknowledgement] = []
        self.decisions = Decisions()
        self.settings_texts: dict[int, str] = {}
        self._at_commit: dict[str, list[Submission]] = defaultdict(list)
        self._history_at: dict[str, list[Submission]] = defaultdict(list)
        self._streams_at: dict[str, set[Stream]] = defaultdict(set)
        self._of_run: dict[str, list[Submission]] = defaultdict(list)
        self._of_branch: dict[str, list[Submission]] = defaultdict(list)
        self._of_pull_request: dict[int, list[Submission]] = defaultdict(list)
        self._forked_from: dict[str, list[Submission]] = defaultdict(list)
        self._branches: dict[str, BranchState] = {}
        self._names_default_branch: Submission | None = None

    def apply(self, entry_id: int, entry: JournalEntry) -> None:
        self.version += 1
        match entry.WhichOneof("record"):
            case "submission":
                self._add_submission(entry.submission)
            case "commits":
                self._add_commits(entry.commits.commits)
            case "settings":
                self.settings_texts[entry_id] = entry.settings.text
            case "acknowledgement":
                insort(
                    self.acknowledgements,
                    entry.acknowledgement,
                    key=lambda each: each.create_time.ToNanoseconds(),
                )
            case "blessing":
                self.decisions.add_blessing(entry.blessing)
            case "exclusion":
                self._add_exclusion(entry.exclusion)
            case "culprit":
                self.decisions.add_culprit(entry.culprit)

    def at_commit(self, commit: str) -> list[Submission]:
        return self.decisions.without_excluded(self._at_commit.get(commit, []))

    def history_at(self, commit: str) -> list[Submission]:
        """The runs that stand for a commit when it is an ancestor: clean, from no fork, and not excluded."""
        return self.decisions.without_excluded(self._history_at.get(commit, []))

    def streams_at(self, commit: str) -> Collection[Stream]:
        """Those of all its runs. It is quick, for walks that pass over most commits."""
        return self._streams_at.get(commit, ())

    def of_run(self, run_id: str) -> list[Submission]:
        """Excluded or not."""
        return self._of_run.get(run_id, [])

    def of_branch(self, branch: str) -> list[Submission]:
        return self._of_branch.get(branch, [])

    def branches(self) -> list[str]:
        return list(self._of_branch)

    def of_pull_request(self, number: int) -> list[Submission]:
        return self._of_pull_request.get(number, [])

    def forked_from(self, commit: str) -> list[Submission]:
        """With "", the changes that left it to the commit graph to find their base."""
        return self._forked_from.get(commit, [])

    def has_history_besides(self, commit: str) -> bool:
        return len(self._history_at) > (commit in self._history_at)

    @property
    def stated_default_branch(self) -> str:
        return self._names_default_branch.run.revision.default_branch if self._names_default_branch else ""

    @property
    def default_branch(self) -> str:
        return self.stated_default_branch or FALLBACK_DEFAULT_BRANCH

    def tip(self, branch: str) -> str:
        return self._branch_state(branch).tip if self.of_branch(branch) else ""

    def has_reached(self, branch: str, commit: str) -> bool:
        """Whether the commit has ever been the branch's tip, or an ancestor of it."""
        return commit in self._branch_state(branch).visited

    def default_settings(self) -> tuple[str, str]:
        """The text of the settings at the default branch's tip, and that commit; both empty for none."""
        source = self._branch_state(self.default_branch).settings_from
        text = self.settings_texts[source.settings_id] if source else ""
        return text, source.run.revision.commit if source and text else ""

    def _branch_state(self, branch: str) -> BranchState:
        state = self._branches.setdefault(branch, BranchState())
        for submission in self.of_branch(branch)[state.followed :]:
            if is_branch_push(submission.run.revision) and not self.decisions.excludes(submission):
                state.follow(submission, self.graph)
            else:
                state.followed += 1
        return state

    def _add_exclusion(self, exclusion: Exclusion) -> None:
        self.decisions.add_exclusion(exclusion)
        self._branches.clear()  # the run may be what moved a tip

    def _add_commits(self, commits: Iterable[Commit]) -> None:
        added = set()
        for commit in commits:
            if self.graph.is_news(commit):
                self.graph.add(commit)
                added.add(commit.id)
        # A gap in a branch's ancestry has closed, which can show that a tip was an old commit.
        self._branches = {
            name: state for name, state in self._branches.items() if state.visited.isdisjoint(added)
        }

    def _add_submission(self, submission: Submission) -> None:
        earlier = self.submissions.get(submission.id)
        if earlier is not None:
            # Two services stored one upload at once. Readers agree by keeping the earlier marker.
            if store_order(earlier) <= store_order(submission):
                return
            for index in self._indexes_of(earlier):
                index.remove(earlier)
        self.submissions[submission.id] = submission
        for environment in submission.environments:
            self.environments.setdefault(environment.id, environment)
        for index in self._indexes_of(submission):
            insort(index, submission, key=store_order)
        revision = submission.run.revision
        self._streams_at[revision.commit].add(stream_of(submission))
        if submission.run.new_levels:
            self.decisions.commits_with_new_levels.add(revision.commit)
        if earlier is not None or (revision.branch and self.of_branch(revision.branch)[-1] is not submission):
            self._branches.pop(revision.branch, None)
        if revision.default_branch and not revision.from_fork:
            named = [each for each in (self._names_default_branch, submission) if each]
            self._names_default_branch = max(named, key=_authority_on_default_branch)

    def _indexes_of(self, submission: Submission) -> list[list[Submission]]:
        run = submission.run
        revision = run.revision
        indexes = [self._at_commit[revision.commit], self._of_run[run.run_id]]
        if not (revision.diff_hash or revision.from_fork or run.paired_side == PAIRED_SIDE_BASE):
            indexes.append(self._history_at[revision.commit])
        if revision.branch:
            indexes.append(self._of_branch[revision.branch])
        if revision.pull_request:
            indexes.append(self._of_pull_request[revision.pull_request])
        if revision.base_commit or revision.branch != (revision.default_branch or FALLBACK_DEFAULT_BRANCH):
            indexes.append(self._forked_from[revision.base_commit])
        return indexes


def _authority_on_default_branch(submission: Submission) -> tuple[bool, tuple[int, int, int]]:
    revision = submission.run.revision
    return (is_branch_push(revision) and revision.branch == revision.default_branch, store_order(submission))
