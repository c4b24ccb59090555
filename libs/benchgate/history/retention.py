"""Which uploads keep their samples and profiles, however old they are."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchgate.history.journal import Journal
from benchgate.history.summaries import key_of
from benchgate.history.watch import watched_branches
from benchgate.stats.rule.noise import LEVEL_COMMITS


def spared_submissions(journal: Journal) -> Iterator[int]:
    """Yields the submissions that keep samples and profiles: each suite's first and latest commits on each machine.

    Against a short history, a pull request is judged on its baseline's samples, however old they are. The turns
    of watched branches keep theirs too, since findings rest on them.
    """
    for branch in watched_branches(journal):
        commits = journal.submissions.having("branch", key_of(branch)).first_of_each("commit")["commit"]
        turns = journal.without_excluded(journal.submissions.along(commits).which("is_turns"))
        yield from turns["id"].tolist()
    history = journal.history_along(journal.graph.chain(journal.tip(journal.default_branch)).reversed().keys)
    at_ends = np.minimum(history.depths(), history[::-1].depths()[::-1]) < LEVEL_COMMITS
    measured: dict[tuple[str, int], dict[int, None]] = defaultdict(dict)
    for lane, place in zip(history["lane"][at_ends].tolist(), history.places[at_ends].tolist(), strict=True):
        environments, suite, _, _ = journal.lanes[lane]
        for environment in environments:
            measured[suite, environment][place] = None
    for places in map(list, measured.values()):
        for place in places[:LEVEL_COMMITS] + places[-LEVEL_COMMITS:]:
            yield from history.at(place)["id"].tolist()
