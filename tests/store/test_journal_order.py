"""Every process that has read the same journal entries agrees, whatever the order and the batches it read them in."""

import random

import pytest

from benchgate.history.journal import Journal
from benchgate.history.plan import make_plan
from benchgate.history.watch import plan_watch
from benchgate.model.identity import entry_id
from benchgate.v1 import records_pb2 as pb
from benchgate.v1.trend_pb2 import Watch
from benchgate.v1.verdict_pb2 import Comparison
from tests.support.journals import GrowingJournal

COMMITS = [f"c{number}" for number in range(8)]
BRANCHES = ["main", "trunk", "feature"]
SETTINGS = [pb.JournalEntry(settings=pb.SettingsFile(text=f"# {number}")) for number in range(2)]


def random_commit(rng, **fields):
    number = rng.randrange(len(COMMITS))
    parents = rng.sample(COMMITS[:number], min(number, rng.choice([0, 1, 1, 1, 2])))
    return pb.Commit(id=COMMITS[number], parents=parents, subject=rng.choice("ab"), **fields)


def random_entries(rng):
    """Few distinct names and times, so that records clash and times tie."""
    time = {"seconds": rng.randrange(6)}
    signature, commit = pb.Signature(author=rng.choice("ab"), time=time), rng.choice(COMMITS)
    revision = pb.Revision(
        commit=commit,
        branch=rng.choice(BRANCHES),
        default_branch=rng.choice(["", "main", "main", "trunk"]),
        pull_request=rng.choice([0, 0, 7]),
        from_fork=rng.random() < 0.3,
    )
    run = pb.Run(revision=revision, run_id=rng.choice("ab"), imported=rng.random() < 0.2)
    submission = pb.Submission(
        id=rng.getrandbits(60),
        run=run,
        environments=[pb.Environment(id=rng.choice([1, 2]), machine={"processor_count": rng.randrange(9)})],
        store_time=time,
        settings_id=rng.choice([0, *map(entry_id, SETTINGS)]),
    )
    changes = [{"name": "a"}, {"name": "b"}]
    twin = pb.JournalEntry(submission=submission)
    twin.submission.store_time.seconds += 3
    return rng.choice(
        [
            [pb.JournalEntry(submission=submission)],
            [pb.JournalEntry(submission=submission), twin],
            [pb.JournalEntry(commit=random_commit(rng))],
            [pb.JournalEntry(commit=random_commit(rng, inferred=True))],
            [pb.JournalEntry(commit=random_commit(rng, untrusted=True))],
            [
                pb.JournalEntry(
                    acknowledgement={"revision": revision, "create_time": time, "changes": changes}
                )
            ],
            [pb.JournalEntry(withdrawal={"revision": revision, "given_time": time, "names": [run.run_id]})],
            [pb.JournalEntry(blessing={"commit": commit, "signature": signature, "withdrawn": run.imported})],
            [pb.JournalEntry(exclusion={"run_id": "a", "commit": commit, "signature": signature})],
            [pb.JournalEntry(culprit={"finding_id": "one", "commit": commit, "signature": signature})],
        ]
    )


def answers(journal):
    plans = [make_plan(journal, Comparison(revision={"commit": each})) for each in COMMITS]
    watch = plan_watch(journal, Watch())
    assert watch.line.described.digests.tolist() == [
        journal.line_commit(each).digest for each in watch.line.commits
    ]
    return {
        "graph": [(journal.graph.get(each), journal.graph.line(each)) for each in COMMITS],
        "branches": (journal.branches(), journal.default_branch, [journal.tip(each) for each in BRANCHES]),
        "settings": journal.default_settings(),
        "line_commits": [journal.line_commit(each) for each in COMMITS],
        "environments": dict(journal.environments),
        "decisions": (list(journal.acknowledgements), dict(journal.decisions.culprits)),
        "scan": (
            watch.fingerprint,
            list(watch.line.commits),
            list(map(watch.line.place, range(len(watch.line)))),
        ),
        "plans": [(each.fingerprint, each.revision, each.line_is_cut) for each in plans],
    }


def read(entries):
    return Journal.of("example.com/shop", entries)


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_split_of_entries_gives_the_same_answers(seed, monkeypatch):
    monkeypatch.setattr("benchgate.history.entries.PAGE_ROWS", 7)
    monkeypatch.setattr("benchgate.history.columns._UNSETTLED_ROWS", 5)
    rng = random.Random(seed)
    entries = [each for _ in range(rng.choice([15, 50])) for each in random_entries(rng)]
    rows = [(number % 5, each) for number, each in enumerate(entries)]
    rows = list({(time, entry_id(each)): (time, each) for time, each in rows}.values())
    views = []
    for sizes in ([len(rows)], [1], [1, 2, 9]):
        journal, waiting = GrowingJournal(), rng.sample(rows, len(rows))
        journal.take(*enumerate(SETTINGS))
        while waiting:
            # It is asked things on the way, so that what it remembers must be kept up to date.
            assert plan_watch(journal, Watch()).fingerprint
            journal.tip(rng.choice(BRANCHES))
            journal.take(*waiting[: (size := rng.choice(sizes))])
            del waiting[:size]
        views.append(answers(journal))
    assert views[0] == views[1] == views[2]


@pytest.mark.parametrize("step", [1, -1])
def test_git_beats_a_guess_and_a_later_guess_an_earlier_one(step):
    commits = [
        pb.Commit(id="real", parents=["git"]),
        pb.Commit(id="real", parents=["file"], inferred=True, generation=5),
        pb.Commit(id="guessed", parents=["second"], inferred=True, generation=1),
        pb.Commit(id="guessed", parents=["first"], inferred=True),
        pb.Commit(id="guessed", parents=["stranger"], untrusted=True),
    ]
    graph = read(pb.JournalEntry(commit=each) for each in commits[::step]).graph
    assert (graph.parents("real"), graph.parents("guessed")) == (("git",), ("second",))


@pytest.mark.parametrize("step", [1, -1])
def test_the_first_ancestry_with_parents_counts(step):
    claims = [
        pb.Ancestry(
            commits=["head"], ancestors=[{"id": "head", "parents": parents}], store_time={"seconds": time}
        )
        for time, parents in enumerate([[], ["old"], ["new"], []])
    ]
    graph = read(pb.JournalEntry(ancestry=each) for each in claims[::step]).graph
    assert graph.seen_from(pb.Revision(commit="head", unverified=True)).line("head") == ["head", "old"]
    assert graph.line("head") == ["head"]
