"""`benchgate backtest`, on histories whose truth is known."""

import numpy as np


def load(project, values):
    header = ",".join(["commit", *(f"bench{column} [ms]" for column in range(values.shape[1]))])
    lines = [",".join([f"c{number}", *map(str, row)]) for number, row in enumerate(values)]
    (project.folder / "history.csv").write_text("\n".join([header, *lines]))
    project.ok("import", "history.csv")


def scores(project, *options):
    document = project.ok("backtest", "--json", "--commits", "20", *options).json
    return {each["name"]: each for each in document["policies"]}, document["noisiest"]


def test_fixed_percentage_cries_wolf_on_a_noisy_row_and_the_default_rule_does_not(project):
    noise = np.random.default_rng(0).normal(size=(80, 12)) * ([0.15] + [0.005] * 11)
    load(project, np.exp(noise))
    found, noisiest = scores(project, "--rule", "percentage")
    assert list(found) == ["default", "default, confirmed", "percentage"]
    assert found["percentage"]["false_blocks"] >= 0.2
    assert found["default"]["false_blocks"] <= 0.05
    assert found["default"]["caught_10"] >= 0.75
    assert noisiest[0]["name"] == "bench0"
    assert 8 < noisiest[0]["noise_percent"] < 25


def test_a_real_step_is_no_false_block_and_settings_can_be_tried(project):
    values = np.exp(np.random.default_rng(1).normal(0, 0.002, (40, 4)))
    values[20:, 0] *= 2
    load(project, values)
    (project.folder / "loose.toml").write_text("[[policy]]\nmin_change_percent = 15\n")
    found, _ = scores(project, "--rule", "percentage", "--settings", "loose.toml")
    assert found["percentage"]["false_blocks"] == 0
    assert found["your settings"]["caught_10"] == 0
    assert found["your settings"]["caught_25"] >= 0.9
    assert "false blocks" in project.ok("backtest", "--commits", "2").out


def test_short_history_is_refused(project):
    project.history(2)
    outcome = project.benchgate("backtest")
    assert outcome.code == 2
    assert "has 2 measured commits" in outcome.err
