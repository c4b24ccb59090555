"""A branch's line of commits with their runs, as scans and charts read it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from benchgate.history.chain import Chain
from benchgate.history.columns import Lazy, stable_order
from benchgate.history.descriptions import Described
from benchgate.history.journal import Journal
from benchgate.history.summaries import key_of
from benchgate.model.arrays import Ints
from benchgate.v1.records_pb2 import PAIRED_SIDE_HEAD_TURNS, Submission
from benchgate.v1.trend_pb2 import Place


class Line:
    """A branch's commits, oldest first. An index is a commit's position. It outlives the journal's lock."""

    def __init__(self, journal: Journal, branch: str) -> None:
        self.chain = chain = journal.graph.chain(journal.tip(branch)).reversed()
        self.commits = chain.commits
        self.positions: Mapping[str, int] = _Positions(chain)
        uploads = journal.without_excluded(journal.submissions.along(chain.keys))
        self.history, self._turns = uploads.which("is_history"), uploads.which("is_turns")
        self._descriptions = journal.descriptions
        self._described: Described | None = None
        self._digests: dict[int, str] = {}
        self.lanes = {key: journal.lanes[key] for key in self.history.first_of_each("lane")["lane"].tolist()}
        self.environments = {
            key: journal.environments[key] for lane in self.lanes.values() for key in lane[0]
        }

    def __len__(self) -> int:
        return len(self.chain)

    @property
    def described(self) -> Described:
        # Not a `cached_property`, whose lock before Python 3.12 would make all repositories wait for one.
        if self._described is None:
            self._described = self._descriptions.of(self.chain, self.history, self._turns)
        return self._described

    @property
    def submissions(self) -> Sequence[list[Submission]]:
        """Each commit's runs."""
        return Lazy(range(len(self)), lambda position: list(self.history.at(position).submissions))

    @cached_property
    def measured(self) -> Ints:
        """The positions that have runs."""
        return self.history.distinct_places()

    def digest(self, length: int) -> str:
        """Returns a hash of the oldest `length` commits."""
        if length not in self._digests:
            data = self.described.digests[:length].data
            self._digests[length] = hashlib.blake2b(data, digest_size=16).hexdigest()
        return self._digests[length]

    def place(self, position: int) -> Place:
        subject = self._descriptions.texts[self.described.subjects.item(self.chain.nodes.item(position))]
        return Place(position=position, commit=self.commits[position], subject=subject)

    def subjects_at(self, positions: Ints) -> list[str]:
        return self._descriptions.texts.of(self.described.subjects[self.chain.nodes[positions]])

    def unix_times_at(self, positions: Ints) -> Ints:
        return self.described.unix_times[self.chain.nodes[positions]]

    def run_ids(self, uploads: Ints) -> list[str]:
        """Returns the run ids of these uploads of `history`."""
        return self._descriptions.texts.of(self.described.run_ids[self.history.numbers[uploads]])

    def is_only_imported(self, position: int, environments: Iterable[int]) -> bool:
        """Returns whether the commit has imported results, and none of its own in these environments."""
        uploads = self.history.at(position)
        imported = uploads["is_imported"]
        own = {key for lane in uploads["lane"][~imported].tolist() for key in self.lanes[lane][0]}
        return bool(imported.any()) and own.isdisjoint(environments)

    def turns_with_parent(self, position: int) -> list[Submission]:
        """Returns the commit's turns, less the bases that are not its first parent."""
        return [
            each
            for each in (self._turns.at(position).submissions if position and self._turns else ())
            if each.run.paired_side == PAIRED_SIDE_HEAD_TURNS
            or each.run.revision.base_commit == self.commits[position - 1]
        ]


class _Positions(Mapping[str, int]):
    def __init__(self, chain: Chain) -> None:
        self._chain = chain

    @cached_property
    def _order(self) -> Ints:
        return stable_order(self._chain.keys)

    @cached_property
    def _keys(self) -> np.ndarray:
        return self._chain.keys[self._order]

    def __getitem__(self, commit: str) -> int:
        place = self._keys.searchsorted(key := np.uint64(key_of(commit)))
        if place == len(self) or self._keys[place] != key:
            raise KeyError(commit)
        return int(self._order[place])

    def __iter__(self) -> Iterator[str]:
        return iter(self._chain.commits)

    def __len__(self) -> int:
        return len(self._chain)
