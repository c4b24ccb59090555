"""A sentence for each reason code: why a row got its status and, where it was not judged, what to do."""

from benchgate.model.units import INSTRUCTIONS
from benchgate.stats.defaults import COUNTED_FLOOR
from benchgate.v1 import verdict_pb2 as pb
from benchgate.v1.records_pb2 import BENCHMARK_EDIT_CARRIED, BENCHMARK_EDIT_ONE_SIDED

REASONS: dict[int, str] = {
    pb.REASON_WITHIN_NOISE: "No further than this benchmark may move by itself.",
    pb.REASON_BELOW_FLOOR: "Smaller than the smallest change that counts.",
    pb.REASON_BEYOND_NOISE: "Beyond what this benchmark's noise explains.",
    pb.REASON_WHOLE_RUN_SHIFTED: "The whole run moved, by more than these machines vary.",
    pb.REASON_MACHINE_SHIFT: "It moved with the other benchmarks, by no more than these machines vary.",
    pb.REASON_REPEATS_APART: "Its repeats lie far from the baseline's, and do not overlap them.",
    pb.REASON_CONSTANT_MOVED: "A constant count has changed.",
    pb.REASON_NEEDS_CONFIRMATION: "It looks worse, but this evidence cannot tell that from noise. "
    "Measure the whole suite again: `benchgate run -- CMD` does so until it is settled.",
    pb.REASON_TOO_LITTLE_HISTORY: "Its noise is not known yet.",
    pb.REASON_WITHIN_POLICY: "Within the limits of its policy.",
    pb.REASON_BEYOND_POLICY: "Beyond the limits of its policy.",
    pb.REASON_HARNESS_ERROR: "The harness reported a failure. Fix it and measure again.",
    pb.REASON_SKIPPED: "The harness skipped it. Nothing to do if that is intended.",
    pb.REASON_NEW_BENCHMARK: "New: no ancestor measured it. It is judged once the target branch has results for it. "
    "If it was renamed, add that to `[renames]` in benchgate.toml.",
    pb.REASON_NO_MEASURED_ANCESTOR: "No ancestor has results. Measure the target branch, "
    "or use `benchgate run --paired`.",
    pb.REASON_OTHER_MACHINE: "Ancestors measured it only on another kind of machine. Measure the target "
    "branch on this kind, use `benchgate run --paired`, or give machines that are alike one `--machine` key.",
    pb.REASON_OTHER_CONTEXT: "Ancestors measured it only with another harness, statistic, platform, `--context` or "
    "`--testbed`. Measure the target branch the same way.",
    pb.REASON_OTHER_UNIT: "Ancestors measured it in another unit or direction. "
    "It is judged again once the target branch uses this one.",
    pb.REASON_OTHER_NAMESAKES: "The target branch has other cases of this name, and nothing says which this one is. "
    "Run them together, or give each a name of its own. If one was removed, say which is left in `[renames]`.",
    pb.REASON_BASELINE_FAILED: "It failed on the target branch. It is judged again once it succeeds there.",
    pb.REASON_BASELINE_OUTDATED: "The target branch seems to have moved since the baseline, so what this "
    "change did is not known. Measure the base commit, or use `benchgate run --paired`.",
    pb.REASON_UNLIKE_HISTORY: "It fell far behind the other benchmarks, in a run unlike any of the target branch. "
    "History cannot tell a slowdown from another machine; `benchgate run --paired -- CMD` can.",
    pb.REASON_UNSETTLED: "Measuring it in turns did not settle it. Allow more time with `--time-budget`, "
    "unless the log of `benchgate run` names another cause.",
    pb.REASON_LAYOUT: "It runs the same instructions as before, which the linker has put at other addresses. "
    "That does not block.",
    pb.REASON_UNAFFECTED: "Nothing that it depends on differs from the base's.",
    pb.REASON_COUNTED: "Its number of instructions has moved by more than counts vary.",
    pb.REASON_OVER_BUDGET: "Beyond a `[[budget]]` of benchgate.toml.",
    pb.REASON_BENCHMARK_EDITED: "The benchmark itself was edited, so the two sides did different work. "
    "It is judged again once the target branch has this version.",
}

SET_DIRECTION = "give `better` in a `[[metric]]` of benchgate.toml"

VANISHED = (
    "The baseline has these, and this commit's runs do not. `benchgate ack NAME --removed` accepts a removal. "
    "Unless the settings block on these, a run of only some benchmarks can use `--partial` or its own `--suite`."
)

LAG_REASONS: dict[int, str] = {
    pb.LAG_REASON_NOT_MEASURED: "newer commits were not measured",
    pb.LAG_REASON_OTHER_MACHINE: "newer commits were measured on another kind of machine",
    pb.LAG_REASON_FAILED: "the benchmark failed at newer commits",
}


_EDITS: dict[int, str] = {
    BENCHMARK_EDIT_CARRIED: " This change edits its file, so both sides ran the new version.",
    BENCHMARK_EDIT_ONE_SIDED: " This change edits its file, and the new version does not run on the base, "
    "so the two sides may do different work.",
}
_GUESS = f" That {{}} is better is only a guess; to settle it, {SET_DIRECTION}."
_TURNED = (
    " This change says that the other way is better than the target branch does, so a move either way counts."
)
_SAME_WORK = (
    " It runs as many instructions as before, so look for a sleep, a lock, cache misses or dearer ones."
)


def explain(row: pb.Row) -> str:
    """Returns why the row has its status and, if it was not judged, the cures that have not been tried."""
    is_same_work = row.HasField("work_change_percent") and abs(row.work_change_percent) < 100 * COUNTED_FLOOR
    return (
        _reason(row)
        + (_SAME_WORK if is_same_work and row.status == pb.STATUS_REGRESSED else "")
        + (_TURNED if row.direction_changed else "")
        + _EDITS.get(row.edit, "")
        + (_GUESS.format("lower" if row.lower_is_better else "higher") if row.direction_is_guessed else "")
    )


def _reason(row: pb.Row) -> str:
    if row.rounds and row.reason == pb.REASON_NEEDS_CONFIRMATION:
        return f"It looks worse. {REASONS[pb.REASON_UNSETTLED]}"
    if row.reason == pb.REASON_SKIPPED and row.metric == INSTRUCTIONS:
        return "It was not counted, and is left to timing."
    if row.restates:
        return f"The same move as the benchmark's {row.restates}, which counts in its place."
    if (
        row.reason == pb.REASON_OVER_BUDGET
        and row.HasField("baseline")
        and (row.baseline - row.budget) * (row.value - row.budget) > 0
    ):
        return "Beyond a `[[budget]]` of benchgate.toml, as the target branch is too."
    if row.reason != pb.REASON_TOO_LITTLE_HISTORY:
        return REASONS[row.reason]
    if row.rule == "mann_whitney":
        return "Its policy needs more repeats a side."
    if row.rule:
        return "Its policy needs more history, and values that differ. Measure more commits of the target branch."
    if row.paired:
        return f"{REASONS[row.reason]} Allow more rounds with `--max-runs`."
    cures = "Measure more commits of the target branch," + ("" if row.has_repeats else " record repeats,")
    return f"{REASONS[row.reason]} {cures} or use `benchgate run --paired`."


def rests_on(row: pb.Row) -> str | None:
    """Returns where the row's baseline comes from."""
    return ("turns" if row.paired else "history") if row.HasField("baseline") else None
