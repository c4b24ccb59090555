"""Finds lasting changes in the history of a suite. docs/trends.md explains how."""

from benchgate.stats.trend.model import (
    Drift,
    HeldBack,
    PairedMove,
    SeriesTrend,
    Step,
    Suite,
    Suspect,
    Unjudged,
)
from benchgate.stats.trend.scanning import scan, strongest_suspect

__all__ = [
    "Drift",
    "HeldBack",
    "PairedMove",
    "SeriesTrend",
    "Step",
    "Suite",
    "Suspect",
    "Unjudged",
    "scan",
    "strongest_suspect",
]
