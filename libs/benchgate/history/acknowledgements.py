"""A repository's acknowledgements, and what has been taken back of them."""

from bisect import bisect
from collections import defaultdict
from copy import copy

from benchgate.v1.records_pb2 import Acknowledgement, Withdrawal


class Acknowledgements:
    """The acknowledgements and withdrawals of a journal, which may be added in any order."""

    def __init__(self) -> None:
        self.given: list[Acknowledgement] = []  # oldest first
        self.withdrawals: list[Withdrawal] = []
        self._orders: list[tuple[int, int, int]] = []
        # A copy that comes back from a pull request's comment may name the merged commit, but keeps its time.
        self._withdrawn: dict[tuple[int, int], set[str]] = defaultdict(set)

    def __len__(self) -> int:
        return len(self.given) + len(self.withdrawals)

    def add(self, given: Acknowledgement, recorded_at: int, entry_id: int) -> None:
        order = (given.create_time.ToNanoseconds(), recorded_at, entry_id)
        place = bisect(self._orders, order)
        self._orders.insert(place, order)
        self.given.insert(place, given)

    def withdraw(self, withdrawal: Withdrawal) -> None:
        self.withdrawals.append(withdrawal)
        key = (withdrawal.given_time.ToNanoseconds(), withdrawal.revision.pull_request)
        self._withdrawn[key].update(withdrawal.names)

    def standing(self) -> list[Acknowledgement]:
        """Returns what is left of them, oldest first."""
        return list(filter(None, map(self.left_of, self.given))) if self.withdrawals else self.given

    def left_of(self, given: Acknowledgement) -> Acknowledgement | None:
        if not (
            names := self._withdrawn.get((given.create_time.ToNanoseconds(), given.revision.pull_request))
        ):
            return given
        left = copy(given)
        left.ClearField("changes")
        left.changes.extend(each for each in given.changes if each.name not in names)
        return left if left.changes else None
