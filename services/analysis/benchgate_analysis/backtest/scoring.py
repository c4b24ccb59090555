"""Counts what each rule gets right and wrong over the replayed commits."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from statistics import fmean, median

import numpy as np

from benchgate.errors import InvalidInput
from benchgate.model import policy_settings as policies
from benchgate.model.arrays import Bools
from benchgate.model.policy_settings import AnyPolicy
from benchgate.stats.call import Call
from benchgate.stats.evidence import Evidence, Judgement
from benchgate.stats.judging import judge_under, unsettled
from benchgate.stats.planting import slowed
from benchgate.stats.reuse import reusing
from benchgate.v1.backtest_pb2 import NoisyBenchmark, PolicyScore
from benchgate_analysis.backtest.trials import Trial
from benchgate_analysis.runs import Measure

SLOWDOWN_PERCENTS = (10, 25)
# One slowdown in this many rows, so that the rest still serve as controls.
_ROWS_PER_SLOWDOWN = 25
_NOISIEST = 10

# Each as the tool that it comes from sets it by default, or as teams commonly do.
STOCK_POLICIES: dict[str, AnyPolicy] = {
    "default": policies.Default(),
    "lookback": policies.Lookback(metric_kind="microbenchmark"),
    "branch_range": policies.BranchRange(),
    "t_test": policies.TTest(lower_boundary=0.99, upper_boundary=0.99, max_sample_size=64),
    "fence": policies.Fence(),
    "percentage": policies.Percentage(lower_boundary=0.1, upper_boundary=0.1, max_sample_size=1),
    "mann_whitney": policies.MannWhitney(),
}


class Planted:
    """A trial with some of its rows slowed by one size. A policy of None is the one that the settings choose."""

    def __init__(self, trial: Trial, rows: Bools, percent: int) -> None:
        self.trial = trial
        self.rows = rows
        self.percent = percent
        self._evidence = slowed(trial.evidence, rows, percent / 100)

    def first_run(self, policy: AnyPolicy | None) -> Judgement:
        if not policy:
            return self._as_set
        return judge_under(policy, self._without_floors, self.trial.units)

    def asks_again(self, judgement: Judgement) -> bool:
        return bool(unsettled(self._evidence, judgement)[self.trial.may_block].any())

    def confirmed(self) -> Judgement:
        """Returns the settings' judgement, after a second run if `benchgate run` would take one."""
        trial = self.trial
        if not self.asks_again(self._as_set):
            return self._as_set
        both = replace(trial.evidence, candidate=np.vstack([trial.evidence.candidate, trial.next_run]))
        return judge_under(trial.policy, slowed(both, self.rows, self.percent / 100), trial.units)

    @cached_property
    def _as_set(self) -> Judgement:
        return judge_under(self.trial.policy, self._evidence, self.trial.units)

    @cached_property
    def _without_floors(self) -> Evidence:
        return replace(self._evidence, relative_floor=np.full(len(self.rows), np.nan))


@dataclass(slots=True)
class RuleScore:
    """One rule's tally of false blocks and caught slowdowns."""

    name: str
    policy: AnyPolicy | None  # None for whatever the settings choose
    confirms: bool = False  # takes a second run when `benchgate run` would
    false_blocks: list[bool] = field(default_factory=list)
    suspects: list[bool] = field(default_factory=list)
    caught: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, plantings: Sequence[Planted]) -> None:
        """Tallies one commit: its trials as they were measured, and with each slowdown."""
        false_block = suspect = False
        for planted in plantings:
            first = planted.first_run(self.policy)
            last = planted.confirmed() if self.confirms else first
            if planted.percent:
                self.caught[planted.percent] += (last.call[planted.rows] == Call.REGRESSED).tolist()
            else:
                false_block |= bool(planted.trial.wrongly_blocked(last).any())
                suspect |= planted.asks_again(first)
        self.false_blocks.append(false_block)
        self.suspects.append(suspect)

    def score(self) -> PolicyScore:
        return PolicyScore(
            name=self.name,
            false_blocks=fmean(self.false_blocks),
            confirming_runs=fmean(self.suspects),
            caught={size: fmean(shares) for size, shares in self.caught.items()},
        )


class Scoreboard:
    """The tallies of all rules, and each benchmark's noise."""

    def __init__(self, rules: Sequence[str], has_own_policies: bool, has_repeats: bool, seed: int) -> None:
        if unknown := [rule for rule in rules if rule not in STOCK_POLICIES]:
            raise InvalidInput(
                f"there is no stock rule {unknown[0]!r}; choose from {', '.join(STOCK_POLICIES)}, "
                "or put it in a settings file and pass that with --settings"
            )
        own = "your settings" if has_own_policies else "default"
        rules = rules or [rule for rule in STOCK_POLICIES if has_repeats or rule != "mann_whitney"]
        self._rules = [RuleScore(own, None), RuleScore(f"{own}, confirmed", None, confirms=True)]
        self._rules += [RuleScore(rule, STOCK_POLICIES[rule]) for rule in dict.fromkeys(rules) if rule != own]
        self._random = np.random.default_rng(seed)
        self._noise: dict[Measure, list[float]] = defaultdict(list)
        self._detectable: dict[Measure, list[float]] = defaultdict(list)
        self._blamed: Counter[Measure] = Counter()
        self.replayed = 0

    @reusing()
    def add(self, trials: Sequence[Trial]) -> None:
        """Scores one commit. Every rule gets the same planted rows."""
        self.replayed += 1
        plantings = []
        for trial in trials:
            rows = self._choose_rows(trial)
            plantings.append(as_measured := Planted(trial, rows, 0))
            plantings += [Planted(trial, rows, percent) for percent in SLOWDOWN_PERCENTS if rows.any()]
            self._note_noise(trial, as_measured.first_run(None))
        for each in self._rules:
            each.add(plantings)

    def scores(self) -> list[PolicyScore]:
        return [each.score() for each in self._rules]

    def noisiest(self) -> list[NoisyBenchmark]:
        noise = {measure: 100 * median(seen) for measure, seen in self._noise.items()}
        found = []
        for measure in sorted(noise, key=lambda each: (-noise[each], each.name))[:_NOISIEST]:
            known = list(filter(math.isfinite, self._detectable[measure]))
            found.append(
                NoisyBenchmark(
                    name=measure.name,
                    metric=measure.metric,
                    noise_percent=noise[measure],
                    detectable_percent=100 * median(known) if known else None,
                    false_blocks=self._blamed[measure],
                )
            )
        return found

    def _choose_rows(self, trial: Trial) -> Bools:
        # A zero cannot be made slower by a percentage, and a row that really moved would block anyway.
        eligible = np.flatnonzero(trial.may_block & trial.innocent & (trial.evidence.candidate[0] > 0))
        rows = np.zeros(len(trial.measures), np.bool_)
        rows[self._random.permutation(eligible)[: max(1, len(eligible) // _ROWS_PER_SLOWDOWN)]] = True
        return rows

    def _note_noise(self, trial: Trial, judgement: Judgement) -> None:
        with np.errstate(all="ignore"):
            detectable = np.abs(judgement.limit / judgement.level - 1)
        for measure, noise, least in zip(
            trial.measures, judgement.noise.tolist(), detectable.tolist(), strict=True
        ):
            if math.isfinite(noise):
                self._noise[measure].append(noise)
                self._detectable[measure].append(least)
        self._blamed.update(compress(trial.measures, trial.wrongly_blocked(judgement).tolist()))
