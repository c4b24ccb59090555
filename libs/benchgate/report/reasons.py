"""A sentence for each reason code: why a row got its status and, where it was not judged, what to do."""

from benchgate.v1 import verdict_pb2 as pb

REASONS: dict[int, str] = {
    pb.REASON_WITHIN_NOISE: "Too small a move to tell from noise.",
    pb.REASON_BELOW_FLOOR: "Smaller than the smallest change that counts.",
    pb.REASON_BEYOND_NOISE: "Beyond what this benchmark's noise explains.",
    pb.REASON_WHOLE_RUN_SHIFTED: "The whole run moved, by more than these machines vary.",
    pb.REASON_MACHINE_SHIFT: "It moved with the other benchmarks, by no more than these machines vary.",
    pb.REASON_REPEATS_APART: "Its repeats lie far from the baseline's, and do not overlap them.",
    pb.REASON_CONSTANT_MOVED: "A constant count has changed.",
    pb.REASON_NEEDS_CONFIRMATION: "It looks worse, but this evidence cannot tell that from noise. "
    "Measure the whole suite again: `benchgate run -- CMD` does so until it is settled.",
    pb.REASON_TOO_LITTLE_HISTORY: "Its noise is not known yet. Measure more commits of the target branch, "
    "record repeats, or use `benchgate run --paired`.",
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
    pb.REASON_OTHER_CONTEXT: "Ancestors measured it only with another harness, platform, `--context` or "
    "`--testbed`. Measure the target branch the same way.",
    pb.REASON_OTHER_UNIT: "Ancestors measured it in another unit or direction. "
    "It is judged again once the target branch uses this one.",
    pb.REASON_BASELINE_FAILED: "It failed on the target branch. It is judged again once it succeeds there.",
    pb.REASON_BASELINE_OUTDATED: "The target branch seems to have moved since the baseline, so what this "
    "change did is not known. Measure the base commit, or use `benchgate run --paired`.",
    pb.REASON_OVER_BUDGET: "Beyond a `[[budget]]` of benchgate.toml.",
    pb.REASON_BENCHMARK_EDITED: "The benchmark itself was edited, so the two sides did different work. "
    "It is judged again once the target branch has this version.",
}

UNMEASURED_BASE = (
    "Unmeasured commits of the target branch may be the cause. To tell, measure the base commit, "
    "or use `benchgate run --paired`."
)

VANISHED = (
    "The baseline has these, and this commit's runs do not. `benchgate ack` accepts a removal; "
    "a run of only some benchmarks needs `--partial` or its own `--suite`."
)

LAG_REASONS: dict[int, str] = {
    pb.LAG_REASON_NOT_MEASURED: "newer commits were not measured",
    pb.LAG_REASON_OTHER_MACHINE: "newer commits were measured on another kind of machine",
    pb.LAG_REASON_FAILED: "the benchmark failed at newer commits",
}
