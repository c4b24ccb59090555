"""Counts what each rule gets right and wrong over the replayed commits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
    """A trial and the rows to slow down in it. A policy of None is the one that the settings choose."""

    def __init__(self, trial: Trial, rows: Bools) -> None:
        self.trial = trial
        self.rows = rows
        self._units = [measure.unit for measure in trial.measures]
        self._first_runs: dict[tuple[AnyPolicy | None, float], Judgement] = {}

    def first_run(self, policy: AnyPolicy | None, size: float) -> Judgement:
        """Returns the judgement on one run, which is cached since a rule is scored with and without a second."""
        if (policy, size) not in self._first_runs:
            self._first_runs[policy, size] = self._judge(policy, size, self.trial.evidence)
        return self._first_runs[policy, size]

    def both_runs(self, policy: AnyPolicy | None, size: float) -> Judgement:
        runs = np.vstack([self.trial.evidence.candidate, self.trial.next_run])
        return self._judge(policy, size, replace(self.trial.evidence, candidate=runs))

    def _judge(self, policy: AnyPolicy | None, size: float, evidence: Evidence) -> Judgement:
        if policy:
            evidence = replace(evidence, relative_floor=np.full(len(self._units), np.nan))
        return judge_under(policy or self.trial.policy, slowed(evidence, self.rows, size), self._units)


@dataclass(slots=True)
class RuleScore:
    """One rule's tally of false blocks and caught slowdowns."""

    name: str
    policy: AnyPolicy | None  # None for whatever the settings choose
    confirms: bool = False  # takes a second run when `benchgate run` would
    false_blocks: list[bool] = field(default_factory=list)
    suspects: list[bool] = field(default_factory=list)
    caught: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))

    def judge(self, planted: Planted, size: float) -> tuple[Judgement, bool]:
        """Returns the last judgement, and whether the first called for another run."""
        trial, judgement = planted.trial, planted.first_run(self.policy, size)
        asks_again = bool(unsettled(trial.evidence, judgement)[trial.may_block].any())
        if asks_again and self.confirms:
            judgement = planted.both_runs(self.policy, size)
        return judgement, asks_again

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
        self._noise: dict[Measure, list[tuple[float, float]]] = defaultdict(list)
        self._blamed: Counter[Measure] = Counter()
        self.replayed = 0

    @reusing()
    def add(self, trials: Sequence[Trial]) -> None:
        """Scores one commit. Every rule gets the same planted rows."""
        self.replayed += 1
        plantings = [Planted(trial, self._choose_rows(trial)) for trial in trials]
        for each in self._rules:
            false_block = suspect = False
            for planted in plantings:
                trial, rows = planted.trial, planted.rows
                judgement, asks_again = each.judge(planted, 0.0)
                wrong = (judgement.call == Call.REGRESSED) & trial.may_block & trial.innocent
                false_block, suspect = false_block or bool(wrong.any()), suspect or asks_again
                if each is self._rules[0]:
                    self._note_noise(trial, judgement, wrong)
                for percent in SLOWDOWN_PERCENTS if rows.any() else ():
                    calls = each.judge(planted, percent / 100)[0].call
                    each.caught[percent] += (calls[rows] == Call.REGRESSED).tolist()
            each.false_blocks.append(false_block)
            each.suspects.append(suspect)

    def scores(self) -> list[PolicyScore]:
        return [each.score() for each in self._rules]

    def noisiest(self) -> list[NoisyBenchmark]:
        found = []
        for measure, seen in self._noise.items():
            noises, limits = zip(*seen, strict=True)
            known = [limit for limit in limits if np.isfinite(limit)]
            found.append(
                NoisyBenchmark(
                    name=measure.name,
                    metric=measure.metric,
                    noise_percent=100 * median(noises),
                    detectable_percent=100 * median(known) if known else None,
                    false_blocks=self._blamed[measure],
                )
            )
        return sorted(found, key=lambda each: (-each.noise_percent, each.name))[:_NOISIEST]

    def _choose_rows(self, trial: Trial) -> Bools:
        # A zero cannot be made slower by a percentage, and a row that really moved would block anyway.
        eligible = np.flatnonzero(trial.may_block & trial.innocent & (trial.evidence.candidate[0] > 0))
        rows = np.zeros(len(trial.measures), np.bool_)
        rows[self._random.permutation(eligible)[: max(1, len(eligible) // _ROWS_PER_SLOWDOWN)]] = True
        return rows

    def _note_noise(self, trial: Trial, judgement: Judgement, wrong: Bools) -> None:
        with np.errstate(all="ignore"):
            detectable = np.abs(judgement.limit / judgement.level - 1)
        for row in np.flatnonzero(np.isfinite(judgement.noise)).tolist():
            self._noise[trial.measures[row]].append((float(judgement.noise[row]), float(detectable[row])))
        self._blamed.update(trial.measures[row] for row in np.flatnonzero(wrong).tolist())
