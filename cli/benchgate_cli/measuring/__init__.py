"""Runs a harness and stores what it measured. `run`, `backfill`, `bisect` and the runner share it."""
