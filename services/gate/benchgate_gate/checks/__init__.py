"""Answers merge checks, and records acknowledgements."""
