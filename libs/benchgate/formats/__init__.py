"""Reads what benchmark harnesses write."""
