"""Everything that is known of one repository apart from the numbers, indexed for look-up."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from benchgate.history.acknowledgements import Acknowledgements
from benchgate.history.branches import BranchState
from benchgate.history.columns import Keys, among, combined, firsts
from benchgate.history.decisions import Decisions, decision_time
from benchgate.history.descriptions import Descriptions, commit_digest, commit_time
from benchgate.history.entries import Batch, Entries, Fetch
from benchgate.history.graph import CommitGraph
from benchgate.history.markers import Markers, Uploads
from benchgate.history.names import Names
from benchgate.history.summaries import (
    CLAIM,
    EDGE,
    FALLBACK_DEFAULT_BRANCH,
    MARKER,
    Kind,
    Lane,
    base_key,
    key_of,
    keys_of,
    number_key,
)
from benchgate.model.identity import entry_id
from benchgate.v1.records_pb2 import Acknowledgement, Commit, Environment, JournalEntry, Submission, Tag

_TICK_NANOSECONDS = 1000  # some readers compare times in microseconds
# A client may state a decision's time. Entries are not dated after one beyond 2116, or theirs could overflow.
_LATEST_DECISION = 2**62
_BRANCHES_FOLLOWED = 32
_DECODED_GROWTH = 3  # a decoded entry's size, as a multiple of the stored one's
_DECODED_BYTES = 1024  # and besides that


class LineCommit(NamedTuple):
    """One commit with its runs."""

    subject: str
    submissions: list[Submission]  # of `history_at`
    digest: int  # of those, its turns and the commit
    unix_time: int


class Journal:
    """An index of a repository's journal. Entries may come in any order, so processes with the same ones agree.

    It holds the entries' summaries as columns, and has `fetch` read the entries themselves when they are needed.
    """

    def __init__(self, repository: str, fetch: Fetch) -> None:
        self.repository = repository
        self.state = object()  # replaced at every change, so what was worked out under it can be kept by it
        self.entries = Entries(fetch)
        self.graph = CommitGraph(self.entries)
        self.submissions = Markers(self.entries)
        self.descriptions = Descriptions()
        self.acknowledged = Acknowledgements()
        self.decisions = Decisions()
        self.settings_texts: dict[int, str] = {}
        self.tags: dict[str, Tag] = {}
        self._names = Names(self.submissions)
        self._branches: LRUCache[str, BranchState] = LRUCache(_BRANCHES_FOLLOWED)
        self._excluded: Keys | None = None
        self._some_history: set[int] = set()  # the keys of up to two commits that have any
        self._newest_time = 0
        self._decision_bytes = 0

    @classmethod
    def of(cls, repository: str, entries: Iterable[JournalEntry]) -> "Journal":
        """Returns a journal of entries that are in no store."""
        rows = [(entry_id(each), each.SerializeToString(deterministic=True)) for each in entries]
        ids, serialised = [key for key, _ in rows], [each for _, each in rows]
        journal = cls(repository, lambda places, _: [serialised[each] for each in places])
        journal.add(Batch.of(range(len(ids)), ids, serialised))
        return journal

    def add(self, batch: Batch) -> None:
        """Adds rows that it does not have yet. If this raises, the journal must not be used again."""
        self.state, rows = object(), self.entries.add(batch)
        places, edges = batch.records(Kind.EDGE, EDGE)
        if len(places):
            changed = self.graph.add(edges, rows[places])
            # A gap in a branch's ancestry has closed, which can show that a tip was an old commit.
            for name in [name for name, state in self._branches.items() if state.has_visited(changed)]:
                del self._branches[name]
        places, markers = batch.records(Kind.MARKER, MARKER)
        if len(places):
            nodes = self.graph.add_nodes(markers["commit"])
            if self.submissions.add(markers, rows[places], nodes):
                self._branches.clear()
                self._names = Names(self.submissions)
            if len(self._some_history) < 2 and len(measured := markers["commit"][markers["is_history"]]):
                self._some_history |= {int(measured.min()), int(measured.max())}
        places, claims = batch.records(Kind.CLAIM, CLAIM)
        self.graph.claims.add(claims, rows[places])
        self._newest_time = max(
            self._newest_time, *(int(each["time"].max(initial=0)) for each in (markers, claims))
        )
        for place in np.flatnonzero(batch.kinds == Kind.WHOLE).tolist():
            entry = batch.summary(place)[1:]
            self._decision_bytes += _DECODED_BYTES + _DECODED_GROWTH * len(entry)
            self._add_decision(int(batch.ids[place]), JournalEntry.FromString(entry), int(batch.times[place]))

    @property
    def version(self) -> int:
        """How many entries it has."""
        return len(self.entries.rows)

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        tables = (self.entries.rows, self.graph, self.submissions, self.descriptions)
        branches = len(self._branches) * len(self.graph.nodes)
        return sum(each.nbytes for each in tables) + branches + self._decision_bytes

    def next_time(self) -> int:
        """Returns the Unix nanoseconds for a new entry: later than every entry so far, since clocks differ."""
        return max(time.time_ns(), self._newest_time + _TICK_NANOSECONDS)

    @property
    def acknowledgements(self) -> list[Acknowledgement]:
        """Those that stand, oldest first."""
        return self.acknowledged.standing()

    @property
    def environments(self) -> dict[int, Environment]:
        return self._names.environments()

    @property
    def lanes(self) -> dict[int, Lane]:
        """Every upload's lane, by its key."""
        return self._names.lanes()

    def without_excluded(self, uploads: Uploads) -> Uploads:
        if not self.decisions.exclusions:
            return uploads
        if self._excluded is None:
            pairs = [pair for pair in self.decisions.exclusions if self.decisions.excludes_run(*pair)]
            self._excluded = combined(keys_of(run for run, _ in pairs), keys_of(each for _, each in pairs))
        return uploads[~among(combined(uploads["run_id"], uploads["commit"]), self._excluded)]

    def has_runs(self, commit: str) -> bool:
        """Returns whether it has any upload, even one that does not count."""
        return bool(self.submissions.having("commit", key_of(commit)))

    def at_commit(self, commit: str) -> list[Submission]:
        return list(self._counted_at(commit).submissions)

    def history_at(self, commit: str) -> list[Submission]:
        """Returns the runs that stand for a commit as an ancestor: clean, from no fork, and not excluded."""
        return list(self._counted_at(commit).which("is_history").submissions)

    def history_along(self, commits: Keys) -> Uploads:
        """Returns the `history_at` each of these commits, placed at it."""
        return self.without_excluded(self.submissions.along(commits).which("is_history"))

    def line_commit(self, commit: str) -> LineCommit:
        known, submissions = self.graph.get(commit) or Commit(), self.history_at(commit)
        turns = list(self._counted_at(commit).which("is_turns").submissions)
        digest = commit_digest(commit, known, submissions + turns)
        return LineCommit(known.subject, submissions, digest, commit_time(known, submissions))

    def commits(self) -> Iterator[str]:
        """Yields every commit that has been described or measured."""
        yield from self.graph.commits()
        uploads = self.submissions.since(0)
        undescribed = uploads[self.graph.nodes["authority"][uploads["node"]] == 0].first_of_each("commit")
        yield from (each.run.revision.commit for each in undescribed.submissions)

    def of_run(self, run_id: str) -> list[Submission]:
        """Returns every upload of this run, even if the run is excluded."""
        return list(self.submissions.having("run_id", key_of(run_id)).submissions)

    def of_runs(self, run_ids: Iterable[str]) -> list[Submission]:
        """Returns `of_run` for each, end to end, which for many is much quicker."""
        return list(self.submissions.along(keys_of(run_ids), "run_id").submissions)

    def of_branch(self, branch: str) -> Sequence[Submission]:
        return self.submissions.having("branch", key_of(branch)).submissions

    def pushes_to_branch(self, branch: str, since: int) -> Sequence[Submission]:
        """Returns an upload or more of each push after this time, in Unix nanoseconds."""
        return _pushes_among(self.submissions.having("branch", key_of(branch)), since)

    def pushes_to_pull_request(self, number: int, since: int) -> Sequence[Submission]:
        return _pushes_among(self.submissions.having("pull_request", number_key(number)), since)

    def test_merges_of(self, commit: str) -> Sequence[Submission]:
        """Returns the uploads that say that they measured a merge of this commit into its target."""
        return self.submissions.having("head_commit", key_of(commit)).submissions

    def branches(self) -> list[str]:
        """Returns those that have runs of their own, sorted. Anybody can name a branch in a proposal."""
        return sorted(self._names.branches().values())

    def of_pull_request(self, number: int) -> Sequence[Submission]:
        return self.submissions.having("pull_request", number_key(number)).submissions

    def forked_from(self, commit: str) -> Sequence[Submission]:
        """Returns the uploads of changes with this base commit; with "", of those that stated none."""
        return self.submissions.having("base", base_key(commit)).submissions

    def has_history_besides(self, commit: str) -> bool:
        return bool(self._some_history - {key_of(commit)})

    @property
    def stated_default_branch(self) -> str:
        return self._names.default_branch()

    @property
    def default_branch(self) -> str:
        return self.stated_default_branch or FALLBACK_DEFAULT_BRANCH

    def tip(self, branch: str) -> str:
        moved = self._branch_state(branch).tip
        return moved.submissions[0].run.revision.commit if moved else ""

    def has_reached(self, branch: str, commit: str) -> bool:
        """Returns whether the commit has ever been the branch's tip, or an ancestor of it."""
        return self._branch_state(branch).has_visited(np.array([self.graph.node(commit)]))

    def default_settings(self) -> tuple[str, str]:
        """Returns the text of the default branch's settings, and the commit that it is from; both empty for none."""
        if not (found := self._branch_state(self.default_branch).settings_from):
            return "", ""
        source = found.submissions[0]
        text = self.settings_texts[source.settings_id]
        return text, source.run.revision.commit if text else ""

    def _counted_at(self, commit: str) -> Uploads:
        return self.without_excluded(self.submissions.having("commit", key_of(commit)))

    def _branch_state(self, branch: str) -> BranchState:
        table = self.submissions.table
        # It is out of the cache while it changes, since reading an entry may fail.
        state = self._branches.pop(branch, None) or BranchState()
        if state.followed < len(table):
            pushes = self._pushes(branch, state.followed)
            if not state.can_follow(pushes):
                state, pushes = BranchState(), self._pushes(branch, 0)
            state.follow(pushes, self.graph)
            state.followed = len(table)
        if state.tip:  # a base commit is asked about too, in case it is a branch's name
            self._branches[branch] = state
        return state

    def _pushes(self, branch: str, since: int) -> Uploads:
        """Returns the runs that can move the branch's tip, among the markers from this number on."""
        numbers = self.submissions.table.having("branch", key_of(branch), since)
        return self.without_excluded(self.submissions.selected(numbers).which("is_branch_push"))

    def _add_decision(self, entry_id: int, entry: JournalEntry, recorded_at: int) -> None:
        if (decided := decision_time(entry)) is not None and decided.ToNanoseconds() < _LATEST_DECISION:
            self._newest_time = max(self._newest_time, decided.ToNanoseconds())
        match entry.WhichOneof("record"):
            case "settings":
                self.settings_texts[entry_id] = entry.settings.text
            case "versions":
                self.decisions.versions[entry_id] = entry.versions.by_function
            case "acknowledgement":
                self.acknowledged.add(entry.acknowledgement, recorded_at, entry_id)
            case "withdrawal":
                self.acknowledged.withdraw(entry.withdrawal)
            case "blessing":
                self.decisions.add_blessing(entry.blessing)
            case "exclusion":
                self.decisions.add_exclusion(entry.exclusion)
                self._excluded = None
                self._branches.clear()  # the run may be what moved a tip
            case "culprit":
                self.decisions.add_culprit(entry.culprit)
            case "tag":
                self._add_tag(entry.tag)
            case "commit":
                self.graph.claims.add_of_unknown_job(entry.commit)

    def _add_tag(self, tag: Tag) -> None:
        self._newest_time = max(self._newest_time, tag.store_time.ToNanoseconds())
        rivals = (tag, self.tags.get(tag.name, tag))
        self.tags[tag.name] = max(rivals, key=lambda each: (each.store_time.ToNanoseconds(), each.commit))


def _pushes_among(uploads: Uploads, since: int) -> Sequence[Submission]:
    """Returns those after this time, less the repeats of a push that show in the columns and so need no reading."""
    uploads = uploads[uploads["time"] > since]
    is_clean_and_trusted = uploads["is_history"] | uploads["is_turns"]
    apart = np.where(is_clean_and_trusted, 0, uploads["id"])
    return uploads[firsts(combined(uploads["commit"], uploads["pull_request"], apart))].submissions
