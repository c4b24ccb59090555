import numpy as np
import pytest

from benchgate.history import columns


@pytest.mark.parametrize("mixer", [1, int(columns._MIXER)], ids=["keys that collide", "as it is"])
def test_an_index_finds_what_a_search_of_all_rows_does(mixer, monkeypatch):
    monkeypatch.setattr(columns, "_UNSETTLED_ROWS", 20)
    monkeypatch.setattr(columns, "_MIXER", np.uint64(mixer))
    rng, table = np.random.default_rng(0), columns.Columns({"key": np.uint64})
    keys = np.array([0, 1, 2, 2**32, 2**32 + 1, 2**63, 2**64 - 2, 2**64 - 1], np.uint64)
    for count in [0, *rng.integers(0, 15, 30)]:
        table.append(count, {"key": rng.choice(keys, count)})
        wanted, since = rng.choice(keys, 5), int(rng.integers(len(table) + 1))
        matches = np.argwhere((wanted[:, None] == table["key"]) & (table["key"] != 0))
        assert sorted(np.transpose(table.join("key", wanted)).tolist()) == matches.tolist()
        rows = [row for place, row in matches.tolist() if place == 0 and row >= since]
        assert table.having("key", int(wanted[0]), since).tolist() == rows
        assert columns.stable_order(table["key"]).tolist() == table["key"].argsort(kind="stable").tolist()
