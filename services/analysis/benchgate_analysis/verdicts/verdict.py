"""Judges a plan: every series of the candidate gets one row."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from benchgate.history.baseline import MeasuredCommit
from benchgate.history.plan import Plan
from benchgate.model.identity import COUNTERS
from benchgate.model.policy_settings import Default, Static
from benchgate.model.settings import Settings
from benchgate.report.restating import mark_restated
from benchgate.report.rows import clear_baseline, fill_rows, overall, worst_first
from benchgate.stats.judging import judge_under
from benchgate.stats.rule.counted import judge_counted
from benchgate.store import Store
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import PAIRED_SIDE_HEAD, Environment
from benchgate_analysis.runs import Measure, MeasuredRun, RunReader, series_in
from benchgate_analysis.verdicts.causes import add_causes
from benchgate_analysis.verdicts.outdated import allow_for_lag
from benchgate_analysis.verdicts.settings import (
    apply_budgets,
    former_names,
    keep_stricter,
    severity,
    unmatched_settings,
)
from benchgate_analysis.verdicts.sides import Group, Sides, read_sides, split_into_groups
from benchgate_analysis.verdicts.turns import attempts, doubt_varying_counts, judge_by_turns, left_to_turns
from benchgate_analysis.verdicts.unjudged import Absences, set_aside_edited, standing_errors
from benchgate_analysis.verdicts.vanished import find_absent

_ABSENT = (pb.REASON_NEW_BENCHMARK, pb.REASON_NO_MEASURED_ANCESTOR)


def judge_plan(store: Store, plan: Plan) -> pb.Verdict:
    """Returns a row for each series, worst first. A change that edits the settings gets the stricter result."""
    judge = _Judge(store, plan)
    verdict, named_by = judge.verdict(), judge
    if plan.proposed_settings_text is not None:
        own = replace(
            plan, settings_text=plan.proposed_settings_text, proposed_settings_text=None, renames=None
        )
        named_by = _Judge(store, own)
        keep_stricter(verdict, named_by.verdict())
    verdict.fingerprint, rows = plan.fingerprint, list(verdict.rows)
    mark_restated(rows)
    add_causes(store, plan, rows)
    verdict.rows.sort(key=worst_first)
    verdict.overall.CopyFrom(overall(rows))
    verdict.ignored_count = len(judge.ignored - {row.series_id for row in rows}) if judge.ignored else 0
    verdict.unmatched_settings.extend(named_by.unmatched_settings())
    find_absent(plan, judge.reader, verdict)
    return verdict


class _Judge:
    def __init__(self, store: Store, plan: Plan) -> None:
        revision = plan.revision
        self._plan = plan
        self.reader = reader = RunReader(store, revision.repository, plan.settings)
        self.ignored: set[int] = set()
        self._candidate = reader.read([MeasuredCommit(revision.commit, 0, plan.candidate)], samples=True)
        self._series = list(reader.series)
        self._paired_base = reader.read(
            [MeasuredCommit(revision.base_commit, 0, plan.paired_base)], samples=True
        )
        self._turns = list(
            attempts(reader.read([MeasuredCommit(revision.base_commit, 0, plan.turns)], samples=True))
        )
        self._window = reader.read(plan.window, samples=False)
        self._ancestors = [run for run in self._window if run.distance >= 0]
        self._baselines = self._ancestors + self._paired_base
        self._absences = Absences(reader, self._baselines)
        self._new_names = self._follow_renames(plan.renames) if plan.renames else {}

    def unmatched_settings(self) -> list[str]:
        testbeds = {each.testbed for each in self.reader.environments.values()}
        plan = self._plan
        branches = {plan.policy_branch, plan.revision.default_branch, *plan.settings.release_branches}
        return unmatched_settings(plan.settings, self.reader.measures.values(), testbeds, branches)

    def _follow_renames(self, proposed: Settings) -> dict[int, str]:
        """Gives the candidate's renamed series their former names, and returns the new ones."""
        measures = self.reader.measures
        earlier = {each.name for each in self._measures_of(self._baselines)}
        former = former_names(proposed, {measures[key].name for key in self._series}, earlier)
        renamed = {key: measures[key].name for key in self._series if measures[key].name in former}
        measures |= {key: measures[key]._replace(name=former[name]) for key, name in renamed.items()}
        return renamed

    def verdict(self) -> pb.Verdict:
        """Returns a verdict that has only its rows, in the order of their series."""
        verdict = self._judge_series()
        if turned := self._turned(verdict):
            # As with its settings, a change cannot loosen its own gate.
            ways = [self._judge_directed(turned, as_stated=each) for each in (False, True)]
            for row, by_target, as_stated in zip(verdict.rows, *(each.rows for each in ways), strict=True):
                if row.reason == pb.REASON_OTHER_UNIT and as_stated.reason != pb.REASON_OTHER_UNIT:
                    row.CopyFrom(max(as_stated, by_target, key=severity))
                    row.direction_changed = True
        return verdict

    def _turned(self, verdict: pb.Verdict) -> set[Measure]:
        """Returns a change's measures that its baselines have only with the other direction."""
        measures, plan = self.reader.measures, self._plan
        unlike = {measures[row.series_id] for row in verdict.rows if row.reason == pb.REASON_OTHER_UNIT}
        if not unlike or plan.is_on_history_branch:
            return set()
        own, earlier = {measures[key] for key in self._series}, self._measures_of(self._baselines)
        # The target branch may have gone over to the new direction since the base.
        unlike -= self._measures_of([run for run in self._window if run.distance < 0])
        return {each for each in unlike if each.turned() in earlier and each.turned() not in own}

    def _judge_directed(self, turned: Set[Measure], *, as_stated: bool) -> pb.Verdict:
        """Judges with these measures joined to their history, in their own direction or in that history's."""
        measures = self.reader.measures
        for key, measure in measures.items():
            if (measure.turned() if as_stated else measure) in turned:
                measures[key] = measure.turned()
        return self._judge_series()

    def _measures_of(self, runs: Sequence[MeasuredRun]) -> set[Measure]:
        return {self.reader.measures[key] for key in series_in(runs)}

    def _judge_series(self) -> pb.Verdict:
        reader, settings = self.reader, self._plan.settings
        errors = standing_errors(reader, self._candidate)
        skips = {key: run.results.errors[key] for run in self._candidate for key in run.results.skipped}
        unaffected = {name for each in self._plan.candidate for name in each.run.unaffected}
        guessed = {
            (guess.metric, name)
            for each in self._plan.candidate
            for guess in each.run.guessed_directions
            for name in guess.names or [""]
        }
        usable = {
            key
            for run in self._candidate
            for key in run.results.series[~np.isnan(run.results.values)].tolist()
        }
        verdict, to_judge = pb.Verdict(), defaultdict(list)
        add_row = verdict.rows.add
        for key in self._series:
            (name, metric, unit, lower_is_better), series = reader.measures[key], reader.series[key]
            if settings.ignore and settings.ignores(name, metric):
                self.ignored.add(key)
                continue
            if not (key in usable or key in errors or key in skips):
                continue  # its failure was cleared under another metric or machine
            row = add_row()  # keywords would take longer
            row.series_id, row.environment_id = key, series.environment_id
            row.name, row.metric, row.unit, row.lower_is_better = name, metric, unit, lower_is_better
            if settings.report_only:
                row.report_only = settings.only_reports(name, metric)
            if guessed and not guessed.isdisjoint([(metric, ""), (metric, series.name)]):
                row.direction_is_guessed = settings.direction_and_unit(name, metric)[0] is None
            if key in errors:
                row.status, row.reason, row.error = pb.STATUS_ERRORED, pb.REASON_HARNESS_ERROR, errors[key]
            elif key in usable:
                to_judge[series.environment_id].append(row)
            elif series.name in unaffected:
                row.status, row.reason = pb.STATUS_STABLE, pb.REASON_UNAFFECTED
            else:
                row.status, row.reason, row.error = pb.STATUS_INSUFFICIENT, pb.REASON_SKIPPED, skips[key]

        total = sum(map(len, to_judge.values()))
        for key, own in to_judge.items():
            self._judge_environment(reader.environments[key], own, total)
        for row in verdict.rows if self._new_names else ():
            if row.series_id in self._new_names:
                row.name, row.former_name = self._new_names[row.series_id], row.name
        return verdict

    def _judge_environment(self, environment: Environment, rows: Sequence[pb.Row], total: int) -> None:
        plan, reader = self._plan, self.reader
        series = [row.series_id for row in rows]
        measures = [reader.measures[key] for key in series]
        usual = read_sides(
            reader,
            environment,
            measures,
            self._candidate,
            self._ancestors,
            only_base=plan.base_is_chosen,
            blessings=plan.blessings,
        )
        heads = [run for run in self._candidate if run.submissions[0].run.paired_side == PAIRED_SIDE_HEAD]
        paired = None
        if heads and self._paired_base:
            paired = read_sides(reader, environment, measures, heads, self._paired_base, paired=True)
        groups = split_into_groups(plan, reader, environment, series)
        for group in groups:
            is_paired = paired is not None and np.isfinite(paired.lags[group.columns]).any()
            sides = paired if paired is not None and is_paired else usual
            self._judge_group(environment, rows, group, sides, len(group.columns) / total)
        set_aside_edited(plan, environment, rows)
        self._absences.set_aside_regrouped(environment, rows)
        allow_for_lag(plan, reader, environment, self._window, rows)
        is_counted = environment.harness in COUNTERS
        for turns in self._turns:
            others = judge_by_turns(turns, rows, [reader.series[key].name for key in series])
            if others := (others if is_counted else left_to_turns(turns, rows, others)):
                sides = read_sides(reader, environment, measures, [turns.head], [turns.base], paired=True)
                for at in others:
                    clear_baseline(rows[at])
                for group in filter(None, (each.only(others) for each in groups)):
                    self._judge_group(environment, rows, group, sides, len(group.columns) / total)
                doubt_varying_counts(turns, [rows[at] for at in others if not is_counted])
        for column, row in enumerate(rows) if plan.settings.budget else ():
            apply_budgets(plan.settings, row, usual.candidate.timeline.values[:, column])

    def _judge_group(
        self,
        environment: Environment,
        rows: Sequence[pb.Row],
        group: Group,
        sides: Sides,
        chance_share: float,
    ) -> None:
        _note_policy(rows, group)
        lags = sides.lags[group.columns]
        values = sides.candidate.timeline.values[:, group.columns]
        # A fixed limit needs no baseline.
        judged = (np.isfinite(lags) | isinstance(group.policy, Static)) & ~np.isnan(values).all(axis=0)
        if judged.any():
            evidence = sides.evidence(group, np.flatnonzero(judged), chance_share)
            own = [rows[column] for column in group.columns[judged].tolist()]
            if environment.harness in COUNTERS and isinstance(group.policy, Default):
                judgement = judge_counted(evidence, group.absolute_floor[judged])
            else:
                judgement = judge_under(group.policy, evidence, [row.unit for row in own])
            fill_rows(own, evidence, judgement)

        failures = sides.baseline.timeline.failed_distance[group.columns]
        for place in np.flatnonzero(~judged).tolist():
            row, measure = rows[group.columns[place]], sides.measures[group.columns[place]]
            if len(measured := values[:, place][~np.isnan(values[:, place])]):
                row.value = float(measured[-1])
            has_failed = failures[place] < np.inf
            row.reason = (
                pb.REASON_BASELINE_FAILED if has_failed else self._absences.explain(measure, environment)
            )
            row.status = pb.STATUS_MISSING_BASELINE if row.reason in _ABSENT else pb.STATUS_NOT_COMPARABLE

        other_machine = self._absences.nearest_on_other_machine(environment)
        for lag, commit in sides.commits.items():
            at_lag = judged & (lags == lag)
            for column, failed in zip(group.columns[at_lag].tolist(), failures[at_lag].tolist(), strict=True):
                row = rows[column]
                row.baseline_commit, row.baseline_lag = commit, lag
                if lag:
                    row.lag_reason = _lag_reason(lag, failed, other_machine)


def _note_policy(rows: Sequence[pb.Row], group: Group) -> None:
    if not isinstance(group.policy, Default):
        for column in group.columns.tolist():
            rows[column].rule = str(group.policy.__struct_config__.tag)
    for field, floors in (
        ("min_change", group.absolute_floor),
        ("min_change_percent", 100 * group.relative_floor),
    ):
        for place in np.flatnonzero(~np.isnan(floors)).tolist():
            setattr(rows[group.columns[place]], field, floors[place])


def _lag_reason(lag: float, failed: float, other_machine: float) -> pb.LagReason.ValueType:
    if failed < lag:
        return pb.LAG_REASON_FAILED
    return pb.LAG_REASON_OTHER_MACHINE if other_machine < lag else pb.LAG_REASON_NOT_MEASURED
