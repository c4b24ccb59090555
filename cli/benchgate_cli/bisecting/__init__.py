"""Bisection with a real harness. `benchgate bisect` and the runner share it."""
