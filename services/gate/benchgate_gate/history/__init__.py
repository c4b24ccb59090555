"""Reads of a history branch, and decisions about it."""
