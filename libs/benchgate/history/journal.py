"""Everything that is known of one repository apart from the numbers, indexed for look-up."""

import time
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from benchgate.history.acknowledgements import Acknowledgements
from benchgate.history.decisions import Decisions, decision_time
from benchgate.history.graph import BranchState, CommitGraph
from benchgate.history.summaries import Claim, Edge, Lane, Marker, Submissions, Summary
from benchgate.model.identity import has_only_profiles, hash64, is_branch_push, is_turns
from benchgate.v1.records_pb2 import Acknowledgement, Commit, Environment, JournalEntry, Submission, Tag

FALLBACK_DEFAULT_BRANCH = "main"
_NO_LANES = frozenset[Lane]()
_ORDER = attrgetter("order")
_TICK_NANOSECONDS = 1000  # some readers compare times in microseconds


class LineCommit(NamedTuple):
    """One commit of a line with its runs. It is replaced and never changed, so it outlives the journal's lock."""

    subject: str
    markers: list[Marker]  # of `history_at`
    submissions: list[Submission]
    turns: list[Submission]  # both sides, from the same senders
    digest: int  # of all that and the commit
    unix_time: int  # when it was committed, else when it was first measured, else 0


class Journal:
    """An index of a repository's journal. Entries may come in any order, so processes with the same ones agree."""

    def __init__(self, repository: str) -> None:
        self.repository = repository
        self.version = 0  # grows with every entry
        self.graph = CommitGraph()
        self.submissions = Submissions()
        self.environments: dict[int, Environment] = {}
        self.acknowledged = Acknowledgements()
        self.decisions = Decisions()
        self.settings_texts: dict[int, str] = {}
        self.tags: dict[str, Tag] = {}
        self._markers: dict[int, Marker] = {}
        self._at_commit: dict[str, list[Marker]] = defaultdict(list)
        self._lanes_at: dict[str, frozenset[Lane]] = {}
        self._line_commits: dict[str, LineCommit] = {}
        self._of_run: dict[str, list[Marker]] = defaultdict(list)
        self._of_branch: dict[str, list[Marker]] = defaultdict(list)
        self._of_pull_request: dict[int, list[Marker]] = defaultdict(list)
        self._forked_from: dict[str, list[Marker]] = defaultdict(list)
        self._branches: dict[str, BranchState] = {}
        self._names_default_branch: Marker | None = None
        self._newest_time = 0
        self._describes_environment: dict[int, tuple[bool, tuple[int, int]]] = {}

    def apply(self, entry_id: int, summary: Summary, entry: bytes, recorded_at: int = 0) -> None:
        """Adds an entry. `recorded_at` is the store's time for its row, and only breaks ties."""
        self.version += 1
        if isinstance(summary, Marker):
            self._add_submission(summary, entry)
        elif isinstance(summary, Edge):
            self._add_commit(summary, entry, recorded_at)
        elif isinstance(summary, Claim):
            self._newest_time = max(self._newest_time, summary.time)
            self.graph.claims.add(summary, entry)
        else:
            self._add_decision(entry_id, JournalEntry.FromString(entry), recorded_at)

    def next_time(self) -> int:
        """Returns the Unix nanoseconds for a new entry: later than every entry so far, since clocks differ."""
        return max(time.time_ns(), self._newest_time + _TICK_NANOSECONDS)

    @property
    def acknowledgements(self) -> list[Acknowledgement]:
        """Those that stand, oldest first."""
        return self.acknowledged.standing()

    def markers(self) -> list[Marker]:
        """Returns the summary of every upload, oldest first."""
        return sorted(self._markers.values(), key=_ORDER)

    def at_commit(self, commit: str) -> list[Submission]:
        return self.decisions.without_excluded(self._decoded(self._at_commit.get(commit, ())))

    def history_at(self, commit: str) -> list[Submission]:
        """Returns the runs that stand for a commit as an ancestor: clean, from no fork, and not excluded."""
        markers = filter(_is_history, self._at_commit.get(commit, ()))
        return self.decisions.without_excluded(self._decoded(markers))

    def line_commit(self, commit: str) -> LineCommit:
        if (found := self._line_commits.get(commit)) is None:
            known = self.graph.get(commit) or Commit()
            subject = known.subject
            submissions = self.history_at(commit)
            ids = [each.id for each in submissions]
            markers = [self._markers[key] for key in ids]
            sides = (each for each in self._at_commit.get(commit, ()) if each.is_for_its_check)
            paired = self.decisions.without_excluded(self._decoded(filter(_is_trusted, sides)))
            turns = [each for each in paired if is_turns(each.run) and not has_only_profiles(each)]
            digest = hash64(commit, subject, str(ids + [each.id for each in turns]))
            dated = known.time.seconds or min(
                (each.run.measure_time.seconds for each in submissions), default=0
            )
            found = LineCommit(subject, markers, submissions, turns, digest, dated)
            self._line_commits[commit] = found
        return found

    def commits(self) -> set[str]:
        """Returns every commit that has been described or measured."""
        return {*self.graph.commits(), *self._at_commit}

    def lanes_at(self, commit: str) -> frozenset[Lane]:
        """Returns the lanes of all the commit's runs, without decoding them."""
        return self._lanes_at.get(commit, _NO_LANES)

    def of_run(self, run_id: str) -> list[Submission]:
        """Returns every upload of this run, even if the run is excluded."""
        return self._decoded(self._of_run.get(run_id, ()))

    def of_branch(self, branch: str) -> list[Submission]:
        return self._decoded(self._of_branch.get(branch, ()))

    def of_branch_since(self, branch: str, unix_nanoseconds: int) -> Iterator[Submission]:
        markers = self._of_branch.get(branch, [])
        start = bisect(markers, unix_nanoseconds, key=lambda each: each.order[0])
        return (self.submissions[each.id] for each in markers[start:])

    def branches(self) -> list[str]:
        """Returns those that have runs of their own, sorted. Anybody can name a branch in a proposal."""
        return sorted(name for name, markers in self._of_branch.items() if any(map(is_branch_push, markers)))

    def of_pull_request(self, number: int) -> list[Submission]:
        return self._decoded(self._of_pull_request.get(number, ()))

    def forked_from(self, commit: str) -> list[Submission]:
        """Returns the uploads of changes with this base commit; with "", of those that stated none."""
        return self._decoded(self._forked_from.get(commit, ()))

    def has_history_besides(self, commit: str) -> bool:
        return any(each.commit != commit and _is_history(each) for each in self._markers.values())

    @property
    def stated_default_branch(self) -> str:
        return self._names_default_branch.default_branch if self._names_default_branch else ""

    @property
    def default_branch(self) -> str:
        return self.stated_default_branch or FALLBACK_DEFAULT_BRANCH

    def tip(self, branch: str) -> str:
        return self._branch_state(branch).tip if branch in self._of_branch else ""

    def has_reached(self, branch: str, commit: str) -> bool:
        """Returns whether the commit has ever been the branch's tip, or an ancestor of it."""
        return commit in self._branch_state(branch).visited

    def default_settings(self) -> tuple[str, str]:
        """Returns the text of the default branch's settings, and the commit that it is from; both empty for none."""
        source = self._branch_state(self.default_branch).settings_from
        text = self.settings_texts[source.settings_id] if source else ""
        return text, source.commit if source and text else ""

    def _decoded(self, markers: Iterable[Marker]) -> list[Submission]:
        return [self.submissions[each.id] for each in markers]

    def _branch_state(self, branch: str) -> BranchState:
        state = self._branches.setdefault(branch, BranchState())
        markers = self._of_branch.get(branch, [])
        for marker in filter(is_branch_push, markers[state.followed :]):
            if not self.decisions.excludes_run(marker.run_id, marker.commit):
                state.follow(marker, self.graph)
        state.followed = len(markers)
        return state

    def _add_decision(self, entry_id: int, entry: JournalEntry, recorded_at: int) -> None:
        if (decided := decision_time(entry)) is not None:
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
                self._branches.clear()  # the run may be what moved a tip
                self._line_commits.pop(entry.exclusion.commit, None)
            case "culprit":
                self.decisions.add_culprit(entry.culprit)
            case "tag":
                self._add_tag(entry.tag)

    def _add_tag(self, tag: Tag) -> None:
        self._newest_time = max(self._newest_time, tag.store_time.ToNanoseconds())
        rivals = (tag, self.tags.get(tag.name, tag))
        self.tags[tag.name] = max(rivals, key=lambda each: (each.store_time.ToNanoseconds(), each.commit))

    def _add_commit(self, edge: Edge, entry: bytes, recorded_at: int) -> None:
        self._line_commits.pop(edge.commit, None)
        if self.graph.add(edge, entry, recorded_at) and self._branches:
            # A gap in a branch's ancestry has closed, which can show that a tip was an old commit.
            self._branches = {
                name: state for name, state in self._branches.items() if edge.commit not in state.visited
            }

    def _add_submission(self, marker: Marker, entry: bytes) -> None:
        self._newest_time = max(self._newest_time, marker.order[0])
        earlier = self._markers.get(key := marker.id)
        if earlier is not None:
            # Two services stored one upload at once. Readers agree by keeping the earlier marker.
            if earlier.order <= marker.order:
                return
            for index in self._indexes_of(earlier):
                index.remove(earlier)
        self._markers[key] = marker
        self._line_commits.pop(marker.commit, None)
        self.submissions.put(key, entry)
        # Machines that were given one key may differ. The first trusted run describes them.
        rank = (marker.from_fork, marker.order)
        for position, environment in enumerate(marker.lane[0]):
            if rank <= self._describes_environment.setdefault(environment, rank):
                self._describes_environment[environment] = rank
                self.environments[environment] = self.submissions[key].environments[position]
        for index in self._indexes_of(marker):
            if index and marker.order < index[-1].order:
                insort(index, marker, key=_ORDER)
            else:
                index.append(marker)
        self._lanes_at[marker.commit] = _with_lane(self.lanes_at(marker.commit), marker.lane)
        if marker.has_new_levels:
            self.decisions.commits_with_new_levels.add(marker.commit)
        if earlier is not None or (marker.branch and self._of_branch[marker.branch][-1] is not marker):
            self._branches.pop(marker.branch, None)
        if marker.default_branch and not marker.from_fork:
            named = self._names_default_branch or marker
            rivals = self._markers.values() if named is earlier else (named, marker)
            self._names_default_branch = max(rivals, key=_authority_on_default_branch)

    def _indexes_of(self, marker: Marker) -> list[list[Marker]]:
        indexes = [self._at_commit[marker.commit], self._of_run[marker.run_id]]
        if marker.branch:
            indexes.append(self._of_branch[marker.branch])
        if marker.pull_request:
            indexes.append(self._of_pull_request[marker.pull_request])
        if marker.base_commit or marker.branch != (marker.default_branch or FALLBACK_DEFAULT_BRANCH):
            indexes.append(self._forked_from[marker.base_commit])
        return indexes


@lru_cache(maxsize=4096)  # most commits have the same lanes, and so share one set
def _with_lane(lanes: frozenset[Lane], lane: Lane) -> frozenset[Lane]:
    return lanes | {lane}


def _is_trusted(marker: Marker) -> bool:
    """Returns whether the upload can be taken for a measurement of its commit."""
    return not (marker.diff_hash or marker.from_fork)


def _is_history(marker: Marker) -> bool:
    return _is_trusted(marker) and not marker.is_for_its_check


def _authority_on_default_branch(marker: Marker) -> tuple[bool, bool, tuple[int, int]]:
    is_stated = bool(marker.default_branch) and not marker.from_fork
    return (is_stated, marker.branch == marker.default_branch and is_branch_push(marker), marker.order)
