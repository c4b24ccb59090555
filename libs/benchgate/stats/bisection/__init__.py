"""Finds the commit at which a noisy benchmark stepped. docs/bisect.md explains the method."""

from benchgate.stats.bisection.search import MOST_RUNS, Conclusion, Outcome, Search, Side

__all__ = ["MOST_RUNS", "Conclusion", "Outcome", "Search", "Side"]
