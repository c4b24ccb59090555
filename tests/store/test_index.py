"""The index of a growing column, which keeps only a part of each key."""

import numpy as np

from benchgate.history.columns import Columns, stable_order


def test_keys_that_share_their_high_bits_stay_apart(monkeypatch):
    monkeypatch.setattr("benchgate.history.columns._MIXER", np.uint64(1))
    monkeypatch.setattr("benchgate.history.columns._UNSETTLED_ROWS", 5)
    rng, table = np.random.default_rng(0), Columns({"key": np.uint64})
    wanted = np.array([0, 9, 1, 2**32 + 1, 2**32, 2**64 - 1, 2**64 - 2], np.uint64)
    for count in rng.integers(0, 9, 20).tolist():
        table.append(count, {"key": rng.choice(wanted, count)})
        keys, since = table["key"].tolist(), len(table) // 2
        rows = [[row for row, each in enumerate(keys) if each == key != 0] for key in wanted.tolist()]
        for key, own in zip(wanted.tolist(), rows, strict=True):
            assert table.having("key", key, since).tolist() == [each for each in own if each >= since]
        matches = [(place, row) for place, own in enumerate(rows) for row in own]
        assert sorted(zip(*table.join("key", wanted), strict=True)) == matches
        assert stable_order(table["key"]).tolist() == sorted(range(len(keys)), key=keys.__getitem__)
