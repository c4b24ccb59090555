"""Readers of profilers' files, and the form in which a profile is sent and stored."""
