"""Finds the commit at which a noisy benchmark stepped. docs/bisect.md explains the method."""

from benchgate.stats.bisection.search import Conclusion, Outcome, Search, Side

__all__ = ["Conclusion", "Outcome", "Search", "Side"]
