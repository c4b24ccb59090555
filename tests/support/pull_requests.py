"""A random life of pull requests whose effect on one benchmark is known, told to the API without git."""

import itertools
import math
import random
from dataclasses import dataclass, field

from benchgate.acks.edits import sample_edits
from benchgate.client.upload import submit_requests
from benchgate.v1.records_pb2 import Commit, Revision
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_ingest.upload import read_upload
from benchgate_ingest.writer import store_upload
from tests.support.runs import new_repository, upload

NAME = "parse"
CALM_COMMITS = 12


@dataclass(frozen=True)
class Edit:
    name: str
    owner: int
    factor: float


@dataclass
class PullRequest:
    number: int
    base: str  # on main
    lower: "PullRequest | None"
    edits: list[Edit] = field(default_factory=list)  # all since the base, those from below included
    commits: list[str] = field(default_factory=list)
    accepted: dict[int, float] = field(default_factory=dict)  # `factors` at its newest acknowledgement
    is_merged: bool = False

    def factors(self):
        """What it does to the benchmark, by the pull request whose edits do it."""
        owners = {each.owner for each in self.edits}
        return {one: math.prod(each.factor for each in self.edits if each.owner == one) for one in owners}


class Repository:
    def __init__(self, store, client, untrusted):
        self.store, self.client, self.untrusted = store, client, untrusted
        self.name = new_repository()
        self.noise = random.Random(0)
        self.serial = itertools.count()
        self.unsent, self.trees, self.main, self.pulls = [], {"": ()}, [], []
        self.measured = set()
        for _ in range(CALM_COMMITS):
            self.main.append(self._commit(self.main[-1:] or [""], [self._edit(0, 1)], "Begin"))
        self.measure_main(CALM_COMMITS)

    def level(self, commit):
        return math.prod(each.factor for each in self.trees[commit])

    def open(self, lower=None):
        pull = PullRequest(len(self.pulls) + 1, self.main[-1], lower)
        self.pulls.append(pull)
        self.rebase(pull)
        return pull

    def rebase(self, pull):
        """Onto the newest push of the one below while that is open, and else onto main."""
        own = [each for each in pull.edits if each.owner == pull.number]
        if pull.lower and pull.lower.is_merged:
            pull.lower = None
        lower = pull.lower
        pull.base = lower.base if lower else self.main[-1]
        pull.edits, pull.commits = (list(lower.edits), list(lower.commits)) if lower else ([], [])
        for edit in own:
            self._extend(pull, edit)

    def edit(self, pull, factor):
        self._extend(pull, self._edit(pull.number, factor))

    def measure(self, pull):
        self._measure(self.revision(pull))

    def merge(self, pull, way):
        parent = self.main[-1]
        if way == "rebase":
            for edit in pull.edits:
                self.main.append(self._commit([self.main[-1]], [edit], edit.name))
        elif way == "squash":
            self.main.append(self._commit([parent], pull.edits, f"Squashed (#{pull.number})"))
        else:
            new = [each for each in pull.edits if each not in self.trees[parent]]
            self.main.append(self._commit([parent, pull.commits[-1]], new, "Merged"))
        pull.is_merged = True

    def measure_main(self, commits=1):
        self.measure_commits(self.main[-commits:])

    def has_unmeasured_gain(self, base):
        line = self.main[: self.main.index(base) + 1]
        newest = max(place for place, each in enumerate(line) if each in self.measured)
        return any(self.level(new) < self.level(old) for old, new in itertools.pairwise(line[newest:]))

    def measure_commits(self, commits):
        if new := [each for each in commits if each not in self.measured]:
            self.measured.update(new)
            self._measure(*(Revision(repository=self.name, commit=each, branch="main") for each in new))

    def revision(self, pull):
        return Revision(
            repository=self.name,
            commit=pull.commits[-1],
            branch=f"change{pull.number}",
            pull_request=pull.number,
            base_commit=pull.base,
            from_fork=self.untrusted,
            **_patch(pull.edits),
        )

    def check(self, pull):
        return self.client.check(Comparison(revision=self.revision(pull), unrecorded=True))

    def acknowledge(self, pull):
        comparison = Comparison(revision=self.revision(pull))
        self.client.acknowledge(comparison, [NAME], reason="worth it", author="ada")
        pull.accepted = pull.factors()

    def _edit(self, owner, factor):
        return Edit(f"edit{next(self.serial)}", owner, factor)

    def _extend(self, pull, edit):
        pull.commits.append(
            self._commit([pull.commits[-1] if pull.commits else pull.base], [edit], edit.name)
        )
        pull.edits.append(edit)

    def _commit(self, parents, edits, subject):
        commit = f"c{next(self.serial)}"
        self.trees[commit] = (*self.trees[parents[0]], *edits)
        self.unsent.append(Commit(id=commit, parents=filter(None, parents), subject=subject, **_patch(edits)))
        return commit

    def _measure(self, *revisions):
        """Stored by ingest's own code, and not announced, since verdicts that nobody asks for take time."""
        runs = []
        for revision in revisions:
            seconds = {NAME: self.level(revision.commit), "sort": 3.0, "hash": 4.0}
            seconds = {name: level * self.noise.gauss(1, 0.003) for name, level in seconds.items()}
            runs.append(upload(self.name, revision.commit, seconds))
            runs[-1].header.run.revision.CopyFrom(revision)
        store_upload(self.store, read_upload(submit_requests(runs, self.unsent)))
        self.unsent = []


def _patch(edits):
    names = sorted(each.name for each in edits)
    text = "".join(f"diff --git {name}\n@@\n+one\n+two\n" for name in names)
    return {"patch_id": "+".join(names), "edit_sample": sample_edits(text.encode())}
