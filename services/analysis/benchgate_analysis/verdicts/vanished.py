"""Finds what the target branch measures and the candidate lacks: it has vanished, or was not run."""

from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cache

from benchgate.history.plan import Plan
from benchgate.history.suites import always_run, pools_of
from benchgate.model.identity import pool_of, run_key
from benchgate.model.results import Results
from benchgate.model.settings import Settings
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE_TURNS, Submission
from benchgate.v1.verdict_pb2 import REASON_UNAFFECTED, Verdict
from benchgate_analysis.runs import Measure, RunReader
from benchgate_analysis.succession import Successors, left_alone, stems_of

SuiteLeg = tuple[str, ...]  # a suite in one leg of a matrix
_ANY_METRIC = ""
_NAMES_KEPT = 5


def find_absent(plan: Plan, reader: RunReader, verdict: Verdict) -> None:
    """Lists as vanished what a job that ran in full lacks, and as not run what the target's other jobs hold."""
    in_full = _full_runs(plan.candidate).keys()
    usual = always_run(plan.window, lambda each: _full_runs([each]))
    own_pools = {pool_of(each) for each in plan.environments.values()}
    # Each leg of a matrix may have a check of its own, but a new context must not escape them all.
    is_usual_leg = any(job[1:] in own_pools for job in usual)
    own_names = cache(lambda: {row.former_name or row.name for row in verdict.rows})
    may_be_unaffected = verdict.rows if any(each.run.unaffected for each in plan.candidate) else ()
    unaffected = {row.name for row in may_be_unaffected if row.reason == REASON_UNAFFECTED}
    sizes: dict[str, set[str]] = defaultdict(set)
    gone: dict[tuple[str, str, str], int] = {}
    absent_rows = set()
    for job in sorted(in_full | usual, key=lambda job: (job not in in_full, job)):
        suite, pool = job[0], job[1:]
        reported = _Reported(plan.settings, reader, job)
        expected = _expected(plan, reported, job)
        if unaffected:
            expected = {key: lag for key, lag in expected.items() if key[0] not in unaffected}
        # A benchmark that moved to another suite has not vanished.
        present = reported.by(plan.candidate) if expected else set()
        names = {name for name, _ in present}
        before, not_run = {name for name, _ in expected}, set()
        missing = _missing(reader, expected.keys(), present)
        going_on = _left_alone(plan, reader, pool, {name for name, _ in missing} - names, names - before)
        for name, metric in missing:
            if name in going_on:
                continue
            if name in names and (metric == _ANY_METRIC or (name, _ANY_METRIC) in present):
                continue  # it failed on one side
            if (pool, name, metric) in absent_rows:
                continue
            absent_rows.add((pool, name, metric))
            is_owed = _must_run(plan, suite) and (
                name not in own_names() or pool in own_pools or not is_usual_leg
            )
            if job in in_full or is_owed:
                gone[suite, name, metric if name in names else _ANY_METRIC] = expected[name, metric]
            else:
                not_run.add(name)
        if (job in in_full or suite in plan.dropped_suites) and expected:
            sizes[suite].update(before)
        if not_run:
            verdict.not_run.add(
                suite=suite,
                where=" ".join(filter(None, pool)) if own_pools and pool not in own_pools else "",
                benchmark_count=len(not_run),
                names=sorted(not_run)[:_NAMES_KEPT],
            )
    for (suite, name, metric), lag in sorted(gone.items()):
        verdict.vanished.add(name=name, metric=metric, suite=suite, baseline_lag=lag)
    verdict.suite_sizes.update({suite: len(known) for suite, known in sizes.items()})
    verdict.absent_row_count = len(absent_rows)


def _missing(
    reader: RunReader, expected: Set[tuple[str, str]], present: Set[tuple[str, str]]
) -> Set[tuple[str, str]]:
    """Returns the expected names and metrics that are absent, and that no new series has taken over."""
    if not (missing := expected - present) or not (new := present - expected):
        return missing
    measures = set(reader.measures.values())
    successors = Successors(
        (each, True) for each in measures if each[:2] in new or (each.name, _ANY_METRIC) in new
    )
    taken_over = {each[:2] for each in measures if each[:2] in missing and any(successors.of(each))}
    return {
        (name, metric)
        for name, metric in missing - taken_over
        if not (metric == _ANY_METRIC and successors.has_cases_of(name))
    }


def _left_alone(plan: Plan, reader: RunReader, pool: SuiteLeg, gone: Set[str], new: Set[str]) -> set[str]:
    """Returns the names that are gone only because their case has lost its namesakes."""
    if not (ended := {name for name in gone if not new.isdisjoint(stems_of(name)[-1:])}):
        return set()

    def newest(names: Set[str], submissions: Sequence[Submission]) -> dict[Measure, float]:
        values: dict[Measure, float] = {}
        for results in map(reader.results_of, submissions):
            for key, value in zip(results.series.tolist(), results.values.tolist(), strict=True):
                measure, where = reader.measures[key], reader.environments[reader.series[key].environment_id]
                if measure.name in names and pool_of(where) == pool:
                    values.setdefault(measure, value)
        return values

    ancestors = [one for each in plan.window if each.distance >= 0 for one in each.submissions]
    return left_alone(
        newest(ended, [*plan.paired_base, *ancestors, *plan.turns]), newest(new, plan.candidate)
    )


def _must_run(plan: Plan, suite: str) -> bool:
    """Returns whether what this suite leaves out has vanished, even if it is partial or absent."""
    if suite in plan.dropped_suites:
        return True
    required = plan.settings.required_suites
    is_asked_for = (
        not required or suite in required or any(each.run.suite == suite for each in plan.candidate)
    )
    return "vanished" in plan.blockers and is_asked_for and not plan.is_on_history_branch


def _expected(plan: Plan, reported: "_Reported", job: SuiteLeg) -> dict[tuple[str, str], int]:
    """Returns the names and metrics of the job's nearest whole run, each with its distance behind the base."""
    ancestors = [(each.distance, each.submissions) for each in plan.window if each.distance >= 0]
    listed = [each for each in plan.turns if each.run.paired_side == PAIRED_SIDE_BASE_TURNS]
    expected: dict[tuple[str, str], int] = {}
    for distance, submissions in [(0, plan.paired_base + listed), *ancestors]:
        if alike := _full_runs(submissions).get(job):
            expected = dict.fromkeys(reported.by(alike), distance) | expected
            if _is_whole(alike):
                break
    return expected


class _Reported:
    """The names and metrics in one job's pool. A failed or skipped benchmark does not say its metrics."""

    def __init__(self, settings: Settings, reader: RunReader, job: SuiteLeg) -> None:
        self._settings, self._reader = settings, reader
        self._environments = {key for key, each in reader.environments.items() if pool_of(each) == job[1:]}
        self._known: dict[object, set[tuple[str, str]]] = {}  # a change mostly holds what its base does

    def by(self, submissions: Sequence[Submission]) -> set[tuple[str, str]]:
        reported = set()
        for results in map(self._reader.results_of, submissions):
            if (content := (results.series.tobytes(), *results.errors)) not in self._known:
                self._known[content] = self._held_by(results)
            reported |= self._known[content]
        return reported

    def _held_by(self, results: Results) -> set[tuple[str, str]]:
        series, measures = self._reader.series, self._reader.measures
        keys = [key for key in results.series.tolist() if series[key].environment_id in self._environments]
        if self._settings.ignore:
            keys = [key for key in keys if not self._settings.ignores(*measures[key][:2])]
        return {
            (measures[key].name, _ANY_METRIC) if key in results.errors else measures[key][:2] for key in keys
        }


def _full_runs(submissions: Sequence[Submission]) -> dict[SuiteLeg, list[Submission]]:
    """Returns each job's uploads, less those of runs that any upload calls partial."""
    pairs = [
        ((each.run.suite, *pool), each) for each in submissions for pool in set(pools_of(each, submissions))
    ]
    partial = {(job, run_key(each)) for job, each in pairs if each.run.partial}
    jobs = defaultdict(list)
    for job, each in pairs:
        if (job, run_key(each)) not in partial:
            jobs[job].append(each)
    return jobs


def _is_whole(submissions: Sequence[Submission]) -> bool:
    """Returns whether the runs show all that the suite holds: no crash, and no shard missing."""
    succeeded = [each.run for each in submissions if not each.run.harness_failure]
    return any(
        {run.shard.index for run in succeeded} >= set(range(1, each.shard.count + 1)) for each in succeeded
    )
