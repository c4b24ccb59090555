"""The default merge-gate rule. docs/verdicts.md explains it. Read the modules in this order:

verdict          the entry point: picks the test for each series, applies the floors and gives the calls
assessment       the log axis on which all tests work, and what each of them returns
against_history  the usual test, against main's history. It is built from:
  noise            each series' level and noise, and the machine's effect on a whole run
  tolerance        the allowance for spiky machines, with its fitted weights
  thresholds       how far a series must move, given chance, the tolerance and its modes
t_tests          the test for paired runs, and how far chance alone moves a series
large_moves      tests that need only the base commit
discrete         exact counts and rounded values

A row of a report is one series, which is a column of the arrays here.
"""

from benchgate.stats.rule.verdict import judge

__all__ = ["judge"]
