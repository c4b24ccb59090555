"""Stored runs and their results, on any branch."""
