"""The default merge-gate rule. docs/verdicts.md explains it."""

from benchgate.stats.rule.verdict import judge
from benchgate.stats.rule_version import RULE_VERSION

__all__ = ["RULE_VERSION", "judge"]
