from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from benchgate.errors import Unavailable
from benchgate_alert.sending import Batcher
from tests.support.cluster import eventually


def test_callers_that_come_during_a_call_share_the_next_one_and_its_failure():
    batches, may_finish = [], Event()

    def work(items):
        batches.append(sorted(items))
        may_finish.wait()
        if len(items) > 1:
            raise Unavailable("the store is down")
        return items

    batcher = Batcher(work)
    with ThreadPoolExecutor(4) as threads:
        first = threads.submit(batcher, 0)
        eventually(lambda: batches)
        later = [threads.submit(batcher, number) for number in (1, 2, 3)]
        eventually(lambda: len(batcher._gathering[0]) == 3)
        may_finish.set()
    assert (first.result(), batches) == ([0], [[0], [1, 2, 3]])
    for each in later:
        with pytest.raises(Unavailable):
            each.result()
    assert batcher(4) == [4]
