"""Which uploads keep their samples and profiles, however old they are."""

import sys
from collections import defaultdict
from collections.abc import Iterator

from benchgate.history.journal import Journal
from benchgate.history.watch import watched_branches
from benchgate.stats.rule.noise import LEVEL_COMMITS


def spared_submissions(journal: Journal) -> Iterator[int]:
    """Yields the submissions that keep samples and profiles: each suite's first and latest commits on each machine.

    Against a short history, a pull request is judged on its baseline's samples, however old they are. The turns
    of watched branches keep theirs too, since findings rest on them.
    """
    for branch in watched_branches(journal):
        for commit in {each.run.revision.commit for each in journal.of_branch(branch)}:
            yield from (submission.id for submission in journal.line_commit(commit).turns)
    measured: dict[tuple[str, int], dict[str, None]] = defaultdict(dict)
    line = journal.graph.line(journal.tip(journal.default_branch), sys.maxsize)
    for submission in (each for commit in reversed(line) for each in journal.history_at(commit)):
        for environment in submission.environments:
            measured[submission.run.suite, environment.id][submission.run.revision.commit] = None
    for commits in map(list, measured.values()):
        for commit in commits[:LEVEL_COMMITS] + commits[-LEVEL_COMMITS:]:
            yield from (submission.id for submission in journal.history_at(commit))
