"""Finds the measured commit that a tag, a branch or a hash means, and the measured commits around it."""

import re
import shlex
from dataclasses import dataclass

from benchgate.errors import InvalidInput
from benchgate.history.journal import Journal, LineCommit
from benchgate.history.summaries import key_of, keys_of
from benchgate.history.watch import watched_branches
from benchgate.report.commit_names import commit_meant
from benchgate.report.words import short_commit
from benchgate.stats.neighbours import NEIGHBOURS

_START_OF_HASH = re.compile(r"[0-9a-f]{4,63}")


@dataclass(frozen=True, slots=True)
class Side:
    """A commit among its measured neighbours, oldest first."""

    commits: list[str]
    around: list[LineCommit]
    row: int

    @property
    def commit(self) -> str:
        return self.commits[self.row]


def resolve_sides(journal: Journal, names: dict[str, str]) -> dict[str, str]:
    """Returns each name's commit. `names` gives what the caller's clone has under each. Raises unless all have runs."""
    commits = {name: _resolve(journal, name, in_clone) for name, in_clone in names.items()}
    if unknown := [name for name, commit in commits.items() if not commit]:
        raise InvalidInput(
            f"{unknown[0][:80]!r} is no commit, tag or branch that is known of {journal.repository}. "
            "Check its spelling. A new tag is known after the next run of a branch. "
            f"To measure both sides, run {measuring_command(*names)}"
        )
    if missing := [name for name, commit in commits.items() if not journal.history_at(commit)]:
        line = journal.graph.line(commits[missing[0]])
        nearest = next((line[each] for each in journal.history_along(keys_of(line)).places), "")
        instead = (
            f" The nearest measured commit before {missing[0]} is {short_commit(nearest)}." if nearest else ""
        )
        lacks = [
            f"{name} has only runs that do not count, such as excluded ones"
            if journal.has_runs(commits[name])
            else f"{name} was never measured"
            for name in missing
        ]
        raise InvalidInput(
            f"{', and '.join(lacks)}.{instead} To measure both sides on one machine, run {measuring_command(*names)}"
        )
    return commits


def measuring_command(*names: str) -> str:
    commands = (f"benchgate backfill {shlex.quote(name)} {shlex.quote(name)} -- CMD" for name in names)
    return f"`{' && '.join(commands)}`, where CMD runs the benchmarks."


def side_of(journal: Journal, commit: str) -> Side:
    """Returns a measured commit among those before it, and those after it on a branch that holds it."""
    branches = [
        *watched_branches(journal),
        *(each.run.revision.branch for each in journal.history_at(commit)),
    ]
    starts, key = [*map(journal.tip, dict.fromkeys(branches)), commit], key_of(commit)
    chain = next(each for each in map(journal.graph.chain, starts) if key in each.keys).reversed()
    measured = journal.history_along(chain.keys).distinct_places()
    row = int((chain.keys[measured] == key).argmax())
    first = max(row - NEIGHBOURS, 0)
    commits = chain.commits_at(measured[first : row + NEIGHBOURS + 1])
    return Side(commits, list(map(journal.line_commit, commits)), row - first)


def _resolve(journal: Journal, name: str, in_clone: str) -> str:
    """Returns the commit, or nothing. A branch whose tip has no runs yet means its newest commit that has."""
    if in_clone and journal.history_at(in_clone):
        return in_clone
    if name in journal.tags:
        return in_clone or journal.tags[name].commit
    if tip := journal.tip(name) or _newest_push(journal, name):
        return tip
    if in_clone or journal.graph.knows(name) or journal.has_runs(name):
        return in_clone or name
    return commit_meant(name, journal.commits()) if _START_OF_HASH.fullmatch(name.lower()) else ""


def _newest_push(journal: Journal, branch: str) -> str:
    """Returns the newest commit of a branch that was measured only as a pull request."""
    commits = (each.run.revision.commit for each in reversed(journal.of_branch(branch)))
    return next((each for each in commits if journal.history_at(each)), "")
