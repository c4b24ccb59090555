"""Bisection with a real harness. `benchgate bisect` and the job loop share it."""
