"""Shares a limit fairly among tokens and repositories."""

from collections import Counter
from threading import Condition

from benchgate.errors import Unavailable
from benchgate.runtime.calls import Call

_STALLED_SECONDS = 1.0
_HANDOVER_SECONDS = 10.0  # for a call that has lost its place to finish what it is doing


class Share:
    """One caller may take all of it. Once it is full, whoever holds the most gives way to the others."""

    def __init__(self, limit: int, refusal: str) -> None:
        self.used = 0
        self._limit = limit
        self._refusal = refusal
        self._held: dict[Call, int] = {}
        self._changed = Condition()

    def take(self, call: Call, amount: int) -> None:
        """Adds to what the call holds, or raises. Either way, `release` must follow."""
        with self._changed:
            self._held[call] = self._held.get(call, 0) + amount
            self.used += amount
            if self.used <= self._limit:
                return
            while not call.ending and (heaviest := self._heaviest(call)):
                heaviest.end(Unavailable(self._refusal))
            self._changed.notify_all()  # one that was ended may be waiting here too
            if not self._changed.wait_for(lambda: call.ending or self.used <= self._limit, _HANDOVER_SECONDS):
                raise Unavailable(self._refusal)
        call.raise_if_ended()

    def release(self, call: Call) -> None:
        with self._changed:
            self.used -= self._held.pop(call, 0)
            self._changed.notify_all()

    def _heaviest(self, asking: Call) -> Call | None:
        """The call that has to give way, or None if those that have been ended will leave enough."""
        staying = {call: amount for call, amount in self._held.items() if not call.ending}
        if sum(staying.values()) <= self._limit:
            return None
        callers, repositories = Counter[str](), Counter[str]()
        for call, amount in staying.items():
            callers[call.caller] += amount
            repositories[call.repository] += amount
        # Among equals, one that has stalled goes first, then the one that asks, and then one that can go at once.
        return max(
            staying,
            key=lambda call: (
                callers[call.caller] + repositories[call.repository],
                call.behind_seconds() > _STALLED_SECONDS,
                call is asking,
                call.is_waiting(),
            ),
        )
