"""Checks a blessing or an exclusion against what is stored, so that a typing error is no silent no-op."""

from collections.abc import Collection, Iterable

from benchgate.errors import InvalidInput
from benchgate.history.decisions import blessings_on
from benchgate.history.journal import Journal
from benchgate.history.summaries import keys_of
from benchgate.history.watch import WatchPlan
from benchgate.model.patterns import select
from benchgate.model.results import Series
from benchgate.report.commit_names import commit_meant
from benchgate.report.words import short_commit
from benchgate.runtime.decisions import sign
from benchgate.v1.history_pb2 import BlessResponse, ExcludeResponse
from benchgate.v1.records_pb2 import Blessing, Exclusion

_SHOWN = 5


def prepare_blessing(
    journal: Journal, plan: WatchPlan, catalog: Iterable[Series], blessing: Blessing
) -> BlessResponse:
    sign(blessing.signature, needs_reason=not blessing.withdrawn)
    if not blessing.names:
        raise InvalidInput("name the benchmarks, or '*' for all")
    if not plan.line:
        raise InvalidInput(f"{plan.repository} has no runs of {plan.branch}; submit or import some first")
    measured = {
        (plan.settings.current_name(each.name), each.metric, environment.testbed)
        for each in catalog
        if (environment := journal.environments.get(each.environment_id))
        if blessing.metric in ("", each.metric) and blessing.testbed in ("", environment.testbed)
    }
    chosen: set[str] = set()
    names: set[str] = set()
    scope = " with that metric and testbed" if blessing.metric or blessing.testbed else ""
    for wanted in map(plan.settings.current_name, blessing.names):
        found = benchmarks_named(wanted, (name for name, _, _ in measured), scope)
        chosen |= found
        names |= {wanted} if "*" in wanted else found
    blessing.names[:] = sorted(names)
    blessing.literal = names == chosen and any("*" in name for name in names)

    if blessing.commit and not journal.graph.get(blessing.commit) and not journal.at_commit(blessing.commit):
        blessing.commit = _full_commit(
            blessing.commit, plan.line.commits, f"is not on {plan.branch}, or not measured yet"
        )
    if blessing.withdrawn:
        blessing.commit = _blessed_commit(
            journal, plan, blessing, [each for each in measured if each[0] in chosen]
        )
    blessing.commit = blessing.commit or plan.line.commits[-1]
    return BlessResponse(
        blessing=blessing, names=sorted(chosen), on_branch=blessing.commit in plan.line.positions
    )


def _blessed_commit(
    journal: Journal, plan: WatchPlan, withdrawal: Blessing, series: Collection[tuple[str, str, str]]
) -> str:
    """Returns the commit whose blessing is withdrawn: the one named, or else the newest that has one."""
    line = [withdrawal.commit] if withdrawal.commit else plan.line.commits
    keys = keys_of(line) if withdrawal.commit else plan.line.chain.keys
    for placed in reversed(
        blessings_on(journal.decisions, line, keys, journal.history_along(keys), plan.settings)
    ):
        if any(placed.covers(*each) for each in series):
            return line[placed.place]
    where = f"at {short_commit(withdrawal.commit)}" if withdrawal.commit else f"on {plan.branch}"
    raise InvalidInput(f"there is no such blessing {where}; `benchgate history NAME` shows a benchmark's")


def prepare_exclusion(journal: Journal, exclusion: Exclusion) -> ExcludeResponse:
    sign(exclusion.signature, needs_reason=not exclusion.restored)
    run = journal.of_run(exclusion.run_id)
    if not run:
        raise InvalidInput(
            f"{journal.repository} has no run {exclusion.run_id!r}; `submit` and `history --points` print run ids"
        )
    commits = list(dict.fromkeys(each.run.revision.commit for each in run))
    if not exclusion.commit and len(commits) > 1:
        shown = ", ".join(map(short_commit, commits[:_SHOWN]))
        raise InvalidInput(
            f"run {exclusion.run_id!r} measured several commits ({shown}); pick one with --commit"
        )
    exclusion.commit = _full_commit(exclusion.commit or commits[0], commits, "was not measured by that run")
    own = [each for each in run if each.run.revision.commit == exclusion.commit]
    if exclusion.restored and (exclusion.run_id, exclusion.commit) not in journal.decisions.exclusions:
        raise InvalidInput(f"run {exclusion.run_id!r} is not excluded, so there is nothing to restore")
    return ExcludeResponse(exclusion=exclusion, result_count=sum(each.result_count for each in own))


def _full_commit(given: str, commits: Collection[str], complaint: str) -> str:
    if not (found := commit_meant(given, commits)):
        raise InvalidInput(f"commit {given[:60]!r} {complaint}; check --commit")
    return found


def benchmarks_named(wanted: str, names: Iterable[str], scope: str = "") -> set[str]:
    """Returns the names that `wanted` means, and raises if none. `scope` says how `names` were narrowed."""
    if not (found := select(wanted, names)):
        raise InvalidInput(f"{wanted!r} matches no benchmark{scope}; `benchgate history` lists them")
    return found
