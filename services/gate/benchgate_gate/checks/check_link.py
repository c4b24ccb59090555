"""The query that makes the check page ask what a check asked."""

from benchgate.history.plan import Plan
from benchgate.report.words import enum_word
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import BaselineSelector, Comparison

# A commit may have runs of several changes, and these say whose check it is.
_ALWAYS_STATED = ("repository", "commit", "diff_hash", "branch", "pull_request", "pipeline")


def check_query(comparison: Comparison, plan: Plan) -> dict[str, object]:
    """It leaves out what the gate will take from the stored runs again."""
    stored = plan.candidate[-1].run.revision if plan.candidate else Revision()
    revision = {
        field.name: value
        for field, value in plan.revision.ListFields()
        if field.name in _ALWAYS_STATED
        or (getattr(comparison.revision, field.name) and value != getattr(stored, field.name))
        if field.name != "edit_sample"  # bytes have no place in an address
    }
    return revision | comparison_options(comparison)


def comparison_options(comparison: Comparison) -> dict[str, object]:
    return {
        "baseline": enum_word(BaselineSelector, comparison.baseline),
        "run_ids": list(comparison.run_ids),
        "baseline_run_ids": list(comparison.baseline_run_ids),
    }
