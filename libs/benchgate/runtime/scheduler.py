"""Chooses the repositories that a sweep visits, so that idle ones cost a server next to nothing."""

from collections.abc import Mapping

# What follows from an upload, such as a scan and then an alert, can take a few sweeps.
_BUSY_SWEEPS = 5
# Time alone can make work: a benchmark becomes overdue. This many idle repositories take their turn for that.
_IDLE_PER_SWEEP = 10


class Scheduler:
    def __init__(self) -> None:
        self._sweep = 0
        self._grown: dict[str, tuple[int, int]] = {}  # the journal's size, and the sweep that first saw it
        self._visited: dict[str, int] = {}

    def next(self, sizes: Mapping[str, int]) -> list[str]:
        """Those whose journals have grown lately, and the others that have waited longest."""
        self._sweep += 1
        busy: list[str] = []
        idle: list[str] = []
        for repository, size in sizes.items():
            if repository not in self._grown:  # a process that starts looks at each once
                self._grown[repository] = (size, self._sweep - _BUSY_SWEEPS + 1)
            elif self._grown[repository][0] != size:
                self._grown[repository] = (size, self._sweep)
            (busy if self._sweep - self._grown[repository][1] < _BUSY_SWEEPS else idle).append(repository)
        chosen = busy + sorted(idle, key=self._visited.__getitem__)[:_IDLE_PER_SWEEP]
        self._visited |= dict.fromkeys(chosen, self._sweep)
        return chosen
