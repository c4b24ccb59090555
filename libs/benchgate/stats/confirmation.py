"""How many runs `benchgate run` makes before it lets a block stand."""

from benchgate.model.limits import SETTLED_AFTER_RUNS


def runs_to_confirm(reason: str, *, is_timing: bool) -> int:
    """The runs after which no single disturbed one can have caused a block. `reason` is a `Basis`'s name."""
    if reason == "CONSTANT_MOVED":
        return 1
    if reason in ("BEYOND_NOISE", "WHOLE_RUN_SHIFTED", "REPEATS_APART"):
        return 2  # the default rule wants both of two runs past the limit
    # Other rules take the median of the runs, which one run in two can move.
    return SETTLED_AFTER_RUNS if is_timing else 1
