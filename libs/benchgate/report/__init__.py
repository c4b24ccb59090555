"""A check's report, as terminal text, Markdown and JSON."""
