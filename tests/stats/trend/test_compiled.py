import numpy as np
import pytest
from llvmlite import binding as llvm

from benchgate.stats.trend import Suite, scan
from benchgate.stats.trend.compiled.generating import source_digest
from benchgate.stats.trend.compiled.loading import BITCODE, Kernels
from benchgate.stats.trend.kernels.block import DRIFT, FIRST_FIT, LAST_FIT, SHORT_LEVEL, STEP, Block
from benchgate.stats.trend.kernels.fit import fit_block


def points():
    random = np.random.default_rng(0)
    levels = [
        np.zeros(80),
        np.repeat([0, 0.2], 40),
        np.linspace(0, 0.2, 80),
        np.repeat([0, 0.3, 0], [50, 3, 27]),
    ]
    return np.where(random.random((4, 80)) < 0.05, np.nan, random.normal(levels, 0.01))


def changes(kernels):
    fit = kernels.fitter(block := Block.of(points()))
    fit(FIRST_FIT)
    return block.changes[: fit(LAST_FIT)]


def test_the_bitcode_was_made_from_these_kernels():
    assert llvm.parse_bitcode(BITCODE.read_bytes()).source_file == source_digest(), "run `make kernels`"


def test_machine_code_is_kept_and_gives_what_the_kernels_give_in_python(tmp_path):
    fit_block(block := Block.of(points()), FIRST_FIT)
    expected = block.changes[: fit_block(block, LAST_FIT)]
    assert set(expected[:, 1]) == {STEP, DRIFT, SHORT_LEVEL}

    assert changes(Kernels(tmp_path)) == pytest.approx(expected, abs=1e-5)
    (kept,) = tmp_path.iterdir()
    written = kept.stat().st_ino
    assert changes(Kernels(tmp_path)) == pytest.approx(expected, abs=1e-5)
    assert kept.stat().st_ino == written


def test_kernels_load_where_nothing_can_be_kept(tmp_path):
    (tmp_path / "file").touch()  # permissions would not stop root
    assert len(changes(Kernels(tmp_path / "file" / "cache")))


def test_a_move_too_large_for_the_grid_of_levels_is_found():
    values = np.repeat([1e-300, 1e300], 20)[:, None]
    (step,) = scan(Suite.of_values(values, np.ones(1, bool)))[0].steps
    assert (step.index, step.after) == (20, pytest.approx(1e300))
