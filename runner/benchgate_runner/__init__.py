"""Measures code: runs harnesses, in the checkout or in worktrees, and stores the results.

`run`, `bisect`, `backfill` and `runner` are built on it. Progress is logged at the level INFO.
"""
