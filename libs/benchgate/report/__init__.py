"""Checks, scans and alerts as terminal text, Markdown, JSON, JUnit XML and HTML."""
