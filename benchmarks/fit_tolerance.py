"""Fits the weights of the default rule's tolerance to real histories, and cross-validates the fit.

    python -m benchmarks.fit_tolerance HISTORY HISTORY... [--max-false-blocks 0.03]

A HISTORY is one project's, in any form that `benchgate import` reads. The fit seeks the weights that catch
the most slowdowns of 10% and 25%, with false blocks under the cap both on one run and after confirming runs.

Replays are slow and their figures move in jumps, so the fit uses a response surface. It replays random
multiples of the shipped weights, regresses the figures on the multiples' logarithms, and takes the best
point of that model. Each project is then replayed under weights that were fitted to the others alone.

A weight at most halves or doubles. To go further, put the result in stats/rule/tolerance.py and fit again.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from benchgate.model.arrays import Floats
from benchgate.stats.rule.tolerance import WEIGHTS, Weights
from benchmarks.gate_accuracy import History, headers, history_argument, replay

SLOWDOWNS = (1.1, 1.25)
FALSE_BLOCKS, CAUGHT = slice(1, 3), slice(3, None)  # of a replay's figures
SHIPPED = np.array(astuple(WEIGHTS))
LARGEST_STEP = np.log(2)
COMMITS = 100
# The model costs nothing to ask, so its best point is sought among this many random ones.
MODEL_POINTS = 100_000

Score = Callable[[History, Weights], Floats]


class Fit(NamedTuple):
    weights: Weights  # fitted to all projects
    shipped: Floats  # [projects, figures] under the shipped weights
    held_out: Floats  # the same, each project under weights that were fitted without it


def cross_validate(histories: Sequence[History], score: Score, cap: float, trials: int, seed: int) -> Fit:
    """Returns the fit. It replays each history `trials` + 2 times."""
    random = np.random.default_rng(seed)
    # The first trial is the shipped weights. The rest lie at the corners, which show the slopes best.
    steps = np.vstack([np.zeros(len(SHIPPED)), LARGEST_STEP * random.choice([-1, 1], (trials, len(SHIPPED)))])
    figures = np.array([[score(each, weights_at(step)) for step in steps] for each in histories])
    points = random.uniform(-LARGEST_STEP, LARGEST_STEP, (MODEL_POINTS, len(SHIPPED)))
    held_out = [
        score(each, best_weights(steps, np.delete(figures, left_out, axis=0).mean(axis=0), points, cap))
        for left_out, each in enumerate(histories)
    ]
    return Fit(best_weights(steps, figures.mean(axis=0), points, cap), figures[:, 0], np.array(held_out))


def best_weights(steps: Floats, figures: Floats, points: Floats, cap: float) -> Weights:
    """Returns the weights at the point that is predicted to catch most under the cap, or else to be nearest it.

    `figures` are [trials, figures], as replayed at `steps`. The model goes through the first trial.
    """
    slopes = np.linalg.lstsq(np.c_[steps, np.ones(len(steps))], figures)[0][:-1]
    predicted = figures[0] + points @ slopes
    over_cap = np.maximum(predicted[:, FALSE_BLOCKS].max(axis=1) - cap, 0)
    return weights_at(points[np.lexsort([-predicted[:, CAUGHT].mean(axis=1), over_cap])[0]])


def weights_at(step: Floats) -> Weights:
    """Returns the shipped weights, each multiplied by the exponential of its step."""
    return Weights(*(SHIPPED * np.exp(step)).tolist())


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", nargs="+", type=history_argument, metavar="HISTORY")
    parser.add_argument("--max-false-blocks", type=float, default=0.03, help="a share of pull requests")
    parser.add_argument("--trials", type=int, default=40, help="sets of weights to replay")
    parser.add_argument("--pull-requests", type=int, default=80, help="per history")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(words)
    histories = arguments.histories
    if len(histories) < 2:
        parser.error("give two or more histories, so that one can be left out")
    if arguments.trials < len(SHIPPED):
        parser.error(f"--trials must be {len(SHIPPED)} or more, which is the number of weights")
    if arguments.pull_requests < 1 or not 0 <= arguments.max_false_blocks <= 1:
        parser.error("--pull-requests must be positive, and --max-false-blocks between 0 and 1")

    def score(history: History, weights: Weights) -> Floats:
        return np.mean(list(replay(history, COMMITS, arguments.pull_requests, weights, SLOWDOWNS)), axis=0)

    fit = cross_validate(histories, score, arguments.max_false_blocks, arguments.trials, arguments.seed)
    weights = zip(asdict(WEIGHTS), SHIPPED, astuple(fit.weights), strict=True)
    print(tabulate(weights, ["weight", "shipped", "fitted"], floatfmt=".2g"), end="\n\n")
    rows = [[Path(each.path).name, *own] for each, own in zip(histories, fit.held_out, strict=True)]
    rows += [["mean", *fit.held_out.mean(axis=0)], ["shipped weights", *fit.shipped.mean(axis=0)]]
    print(tabulate(rows, ["held out", *headers(SLOWDOWNS)], floatfmt=".3f"))


if __name__ == "__main__":
    main()
