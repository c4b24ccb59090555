"""The same runs and decisions give the same findings, however they arrived and whoever looked in between."""

import random

import numpy as np
import pytest

from benchgate.client.upload import submit_requests
from benchgate_ingest.upload import read_upload
from benchgate_ingest.writer import store_upload
from tests.support.runs import edge, new_repository, upload

SERIES = 10
NAMES = [f"case{number}" for number in range(SERIES)]


def history(seed, commits):
    """Wandering noise, with steps from the barely visible to the plain, stairs and reverts."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 0.02, (commits, SERIES))
    logs[1:] += 0.4 * logs[:-1]
    for series in range(SERIES):
        for _ in range(commits // 60):
            start, size = rng.integers(15, commits - 3), rng.choice([0.03, 0.05, -0.05, 0.3])
            logs[start:, series] += size
            logs[start + rng.integers(2, 30) :, series] += size * rng.choice([-1, 0, 1])
    return np.exp(logs)


def store(main, repository, values, numbers):
    runs = [
        upload(
            repository, f"c{each}", dict(zip(NAMES, values[each].tolist(), strict=True)), run_id=f"r{each}"
        )
        for each in numbers
    ]
    edges = [edge(f"c{each}", each and f"c{each - 1}") for each in range(max(numbers) + 1)]
    store_upload(main.host.store, read_upload(submit_requests(runs, edges)))


def findings(main, repository):
    """All that a scan says of them, but for their ids and the times of their blessings."""
    scan = main.scan("--repo", repository)
    listed = [each | {"id": None, "acceptance": None} for each in scan["findings"] + scan["accepted"]]
    return sorted(listed, key=lambda each: (each["name"], each["commit"]))


def stored_line(main, repository):
    return main.host.store.database.rows(
        "SELECT position, commit, run_ids FROM lines FINAL WHERE repository = {name:String} ORDER BY position",
        name=repository,
    )


@pytest.mark.parametrize(("seed", "commits"), [(0, 120), (1, 120), (2, 270), (3, 440)])
def test_any_order_of_uploads_scans_and_undone_decisions_ends_as_one_fresh_scan(main, seed, commits):
    rng, values, fresh = random.Random(seed), history(seed, commits), new_repository()
    ends = [*sorted(rng.sample(range(20, commits - 8), 5)), commits - 6, commits - 2, commits]
    batches = [range(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    batches.insert(rng.randrange(3, 7), batches.pop(rng.randrange(1, 3)))
    undoings = []
    for batch in batches:
        store(main, main.repository, values, batch)
        name, number = rng.choice(NAMES), rng.choice(batch)
        if rng.random() < 0.5:
            main.json("bless", name, "--commit", f"c{number}", "--reason", "for a while")
            undoings.append(("unbless", name, "--commit", f"c{number}"))
        else:
            main.json("exclude", f"r{number}", "--reason", "for a while")
            undoings.append(("restore", f"r{number}"))
        if rng.random() < 0.6:
            main.json(*undoings.pop(rng.randrange(len(undoings))))
        main.scan()
    for undoing in undoings:
        main.json(*undoing)
    store(main, fresh, values, range(commits))
    for repository in (main.repository, fresh):
        main.json("bless", NAMES[0], "--reason", "for good", "--repo", repository)
    expected = findings(main, fresh)
    assert len(expected) >= 5
    assert findings(main, main.repository) == expected
    assert stored_line(main, main.repository) == stored_line(main, fresh)


def test_a_finding_keeps_its_id_and_its_alert_as_it_passes_into_old_history(main):
    main.subscribe()
    main.grow(130, noise=0.02, parse=1.0, creeping=1.0)
    main.grow(110, noise=0.02, parse=1.2, creeping=lambda index: 1 + index / 1000)
    assert len(main.news()) == 2
    ids = {each["id"] for each in main.scan()["findings"]}
    for round_ in range(4):
        main.grow(
            60,
            noise=0.02,
            parse=1.2,
            creeping=lambda index, done=110 + 60 * round_: 1 + (done + index) / 1000,
        )
        assert (main.news(), {each["id"] for each in main.scan()["findings"]}) == ([], ids)
    (drift,) = [each for each in main.scan()["findings"] if each["kind"] == "drift"]
    assert drift["change_percent"] == pytest.approx(-35, abs=3)
