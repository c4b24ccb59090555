import numpy as np
import pytest
from llvmlite import binding as llvm

from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.compiled.generating import source_digest
from benchgate.stats.trend.compiled.loading import BITCODE, Kernels
from benchgate.stats.trend.detectors.default import fit_block
from benchgate.stats.trend.kernels.block import DRIFT, SHORT_LEVEL, STEP, Block
from benchgate.stats.trend.scale import Scaled


def points():
    random = np.random.default_rng(0)
    levels = [
        np.zeros(80),
        np.repeat([0, 0.2], 40),
        np.linspace(0, 0.2, 80),
        np.repeat([0, 0.3, 0], [50, 3, 27]),
    ]
    return np.where(
        random.random((4, 80)) < 0.05, np.nan, random.normal(levels, 0.01) + random.normal(0, 0.01, 80)
    )


def changes(runner):
    fit_block(block := Block.of(points()), runner(block))
    return block.changes[: block.change_count[0]]


def test_the_bitcode_was_made_from_these_kernels():
    assert llvm.parse_bitcode(BITCODE.read_bytes()).source_file == source_digest(), "run `make kernels`"


def test_machine_code_is_kept_and_gives_what_the_kernels_give_in_python(tmp_path):
    expected = changes(lambda block: lambda kernel: kernel(block))
    assert set(expected[:, 1]) == {STEP, DRIFT, SHORT_LEVEL}

    assert changes(Kernels(tmp_path).on) == pytest.approx(expected, abs=1e-5)
    (kept,) = tmp_path.iterdir()
    written = kept.stat().st_mtime_ns
    assert changes(Kernels(tmp_path).on) == pytest.approx(expected, abs=1e-5)
    assert kept.stat().st_mtime_ns == written


def test_machine_code_that_was_cut_short_is_made_again(tmp_path):
    Kernels(tmp_path)
    (kept,) = tmp_path.iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[: len(whole) // 2])

    assert len(changes(Kernels(tmp_path).on))
    assert kept.read_bytes() == whole


def test_kernels_load_where_nothing_can_be_kept(tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    assert len(changes(Kernels(tmp_path / "file" / "cache").on))


def test_a_move_too_large_for_the_grid_of_levels_is_found():
    values = np.repeat([1e-300, 1e300], 20)[:, None]
    (step,) = scan(Suite.of_values(values, np.ones(1, bool)))[0].steps
    assert (step.index, step.after) == (20, pytest.approx(1e300))


@pytest.mark.parametrize("seed", range(20))
def test_odd_series_give_no_bad_index_and_no_nan(seed):
    """Machine code checks for neither, so Python runs the kernels."""
    random = np.random.default_rng(seed)
    choices = random.choice([0, 5e-324, 1e-300, 1, -1, 1.001, 1e300, -1.7e308, 1.7e308], 3)
    values = random.choice(choices, (random.integers(10, 20), 3)).repeat(random.integers(1, 5), axis=0)
    values[random.permutation(len(values))[10:], 0] = np.nan
    with np.errstate(over="ignore"):
        block = Block.of(Scaled.of(values).points)
    with np.errstate(invalid="raise", divide="raise"):
        fit_block(block, lambda kernel: kernel(block))
    assert np.isfinite(block.changes[: block.change_count[0]]).all()
