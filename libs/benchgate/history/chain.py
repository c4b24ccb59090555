"""A line of commits as nodes of the graph, whose names are made only on demand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchgate.history.columns import Keys, Lazy
from benchgate.model.arrays import Ints


@dataclass(frozen=True, slots=True)
class Chain:
    """It stays as it is when the graph grows, so it outlives the journal's lock."""

    nodes: Ints
    rows: Ints  # of the commits' entries, or -1 for one that is unknown
    _keys: Keys  # by node
    _names: NDArray[np.bytes_]  # by node
    _other_names: Mapping[int, str]  # by node: of commits that are unknown, or whose names are long

    def __len__(self) -> int:
        return len(self.nodes)

    def reversed(self) -> "Chain":
        return Chain(self.nodes[::-1], self.rows[::-1], self._keys, self._names, self._other_names)

    @property
    def keys(self) -> Keys:
        return self._keys[self.nodes]

    @property
    def commits(self) -> Sequence[str]:
        return Lazy(self.nodes, lambda node: self._names.item(node).decode() or self._other_names[node])

    def commits_at(self, places: Ints | slice) -> list[str]:
        nodes, others = self.nodes[places], self._other_names
        names = zip(self._names[nodes].tolist(), nodes.tolist(), strict=True)
        return [name.decode() or others[node] for name, node in names]
