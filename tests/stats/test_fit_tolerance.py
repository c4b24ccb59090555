"""The script that fits the tolerance's weights."""

from dataclasses import replace

import numpy as np
import pytest

from benchgate.stats.rule.tolerance import WEIGHTS
from benchmarks import fit_tolerance
from benchmarks.gate_accuracy import History, replay
from tests.support.planted import timings


def score(history, weights):
    """A project whose false blocks fall only with `seen`, while `seen` and `noise` both cost catches."""
    seen, noise = np.log([weights.seen / WEIGHTS.seen, weights.noise / WEIGHTS.noise])
    false_blocks, caught = history - 0.05 * seen, 0.5 - 0.1 * seen - 0.1 * noise
    return np.array([0, false_blocks, false_blocks, caught])


def test_the_fit_meets_the_cap_and_gives_up_tolerance_that_prevents_nothing():
    fit = fit_tolerance.cross_validate([0.05, 0.05], score, cap=0.03, trials=16, seed=0)
    assert fit.weights.seen == pytest.approx(WEIGHTS.seen * np.exp(0.4), rel=0.02)
    assert fit.weights.noise == pytest.approx(WEIGHTS.noise / 2, rel=0.02)
    assert (fit.held_out[:, 1] <= 0.03).all()


def test_a_held_out_project_has_no_say_in_its_own_weights():
    fit = fit_tolerance.cross_validate([0.03, 0.05], score, cap=0.03, trials=16, seed=0)
    assert fit.held_out[:, 1] == pytest.approx([0.01, 0.05], abs=0.002)


def test_a_replay_goes_by_the_given_weights():
    history = History("", timings(0, 40, 5, 0.005)[0], np.ones(5, bool))
    history.values[5, 0] *= 1.5  # a suite that never spikes gets no tolerance, whatever the weights
    shipped, lax = (
        np.mean(list(replay(history, 100, 3, weights, [1.1])), axis=0)
        for weights in (WEIGHTS, replace(WEIGHTS, constant=0.1))
    )
    assert shipped[-1] == 1
    assert lax[-1] == 0


def test_the_command_prints_weights_and_held_out_figures(tmp_path, capsys):
    paths = [tmp_path / f"project{seed}.csv" for seed in range(2)]
    for seed, path in enumerate(paths):
        rows = [f"{commit + 1:040x},{a},{b}" for commit, (a, b) in enumerate(timings(seed, 40, 2, 0.003)[0])]
        path.write_text("\n".join(["commit,a [ms],b [ms]", *rows]))
    fit_tolerance.main([*map(str, paths), "--trials", "8", "--pull-requests", "1"])
    lines = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line}
    assert lines["seen"][0] == "0.46"
    assert lines["project0.csv"][-2:] == lines["project1.csv"][-2:] == ["1.000", "1.000"]
    with pytest.raises(SystemExit):
        fit_tolerance.main([str(paths[0])])
    assert "two or more histories" in capsys.readouterr().err
