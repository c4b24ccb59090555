"""What the keys in markers stand for, and the default branch's name. Each is read from one upload, on demand."""

import numpy as np

from benchgate.history.markers import Markers
from benchgate.history.summaries import Lane, lane_of, store_order
from benchgate.v1.records_pb2 import Environment


class Names:
    """Each question first takes in the markers that have come since it was last asked."""

    def __init__(self, markers: Markers) -> None:
        self._markers = markers
        self._lanes: dict[int, Lane] = {}
        self._environments: dict[int, Environment] = {}
        self._ranks: dict[int, tuple[bool, tuple[int, int]]] = {}  # of the upload that describes each lane
        self._environment_ranks: dict[int, tuple[bool, tuple[int, int]]] = {}
        self._branches: dict[int, str] = {}
        self._authority: tuple[int, int, int] = (0, 0, 0)
        self._default_branch = ""
        # How many markers each has taken in.
        self._lanes_read = self._branches_read = self._default_read = 0

    def lanes(self) -> dict[int, Lane]:
        self._read_lanes()
        return self._lanes

    def environments(self) -> dict[int, Environment]:
        """Returns them by id. Machines that were given one key may differ, and the first trusted run describes them."""
        self._read_lanes()
        return self._environments

    def branches(self) -> dict[int, str]:
        """Returns by key the branches that have runs of their own."""
        # A branch's newest run is the likeliest to be in memory.
        pushes = (
            self._markers.since(self._branches_read).which("is_branch_push")[::-1].first_of_each("branch")
        )
        new = pushes[np.array([key not in self._branches for key in pushes["branch"].tolist()], np.bool_)]
        names = [each.run.revision.branch for each in new.read()]
        self._branches.update(zip(new["branch"].tolist(), names, strict=True))
        self._branches_read = len(self._markers.table)
        return self._branches

    def default_branch(self) -> str:
        """Returns the name that the newest of the runs with most authority has stated, or nothing."""
        if self._default_read < len(self._markers.table):
            new = self._markers.since(self._default_read)
            best = new[new["authority"] == new["authority"].max(initial=1)].last()
            if best and (authority := (best["authority"].item(), *best.order)) > self._authority:
                self._default_branch = best.submissions[0].run.revision.default_branch
                self._authority = authority
            self._default_read = len(self._markers.table)
        return self._default_branch

    def _read_lanes(self) -> None:
        if self._lanes_read == len(self._markers.table):
            return
        new = self._markers.since(self._lanes_read)
        best = new[np.argsort(new["from_fork"], kind="stable")].first_of_each("lane")
        columns = (best[name].tolist() for name in ("lane", "from_fork", "time", "id"))
        is_better = [
            lane not in self._ranks or (from_fork, (time, key)) < self._ranks[lane]
            for lane, from_fork, time, key in zip(*columns, strict=True)
        ]
        best = best[np.array(is_better, np.bool_)]
        for lane, submission in zip(best["lane"].tolist(), best.read(), strict=True):
            self._ranks[lane] = rank = (submission.run.revision.from_fork, store_order(submission))
            self._lanes[lane] = lane_of(submission)
            for each in submission.environments:
                if rank <= self._environment_ranks.setdefault(each.id, rank):
                    self._environment_ranks[each.id], self._environments[each.id] = rank, each
        self._lanes_read = len(self._markers.table)
