"""Gives each series its call."""

import numpy as np

from benchgate.stats.evidence import Basis, Call, Evidence, Judgement


def judge(evidence: Evidence) -> Judgement:
    worse = np.where(evidence.lower_is_better, 1.0, -1.0)
    history = evidence.history
    level = np.nanmedian(history, axis=0)
    value = np.nanmedian(evidence.candidate, axis=0)
    size = np.maximum(np.abs(level), 1e-300)
    noise = 1.48 * np.nanmedian(np.abs(history - level), axis=0) / size
    short = np.isfinite(history).sum(axis=0) < 5
    constant = evidence.is_count & (noise == 0)
    share = np.where(constant, 0.005, np.where(short, 0.3, np.maximum(0.03, 6 * noise)))
    bar = np.maximum(np.fmax(share, evidence.relative_floor) * size, evidence.absolute_floor)
    move = (value - level) * worse
    unsettled = (move >= bar / 2) & (len(evidence.candidate) < 3) & ~constant
    cases = [move >= bar, -move >= bar, unsettled]
    changed = np.where(constant, Basis.CONSTANT_MOVED, Basis.BEYOND_NOISE)
    return Judgement(
        call=np.select(cases, [Call.REGRESSED, Call.IMPROVED, Call.SUSPECT], Call.STABLE),
        basis=np.select(cases, [changed, changed, Basis.NEEDS_CONFIRMATION], Basis.WITHIN_NOISE),
        level=level,
        value=value,
        limit=level + worse * bar,
        noise=np.where(short, np.nan, noise),
        z_score=-move / np.where(noise > 0, noise * size, np.nan),
    )
