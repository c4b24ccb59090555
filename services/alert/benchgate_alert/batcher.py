"""Lets threads that come together share one call."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Batcher(Generic[Item, Answer]):
    """Items gather while `work` is busy with the batch before, so a lone caller does not wait."""

    def __init__(self, work: Callable[[list[Item]], Answer]) -> None:
        self._work = work
        self._gathering: tuple[list[Item], Future[Answer]] = ([], Future())
        self._joining, self._working = Lock(), Lock()

    def __call__(self, item: Item) -> Answer:
        """The outcome of a call of `work` that has the item, and that began after this one did."""
        with self._joining:
            items, outcome = self._gathering
            items.append(item)
            is_first = len(items) == 1
        if is_first:
            with self._working:
                with self._joining:
                    self._gathering = ([], Future())
                try:
                    outcome.set_result(self._work(items))
                except Exception as error:
                    outcome.set_exception(error)
        return outcome.result()
