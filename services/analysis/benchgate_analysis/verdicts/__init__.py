"""Judges a commit's runs against their baselines."""
