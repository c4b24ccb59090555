"""Lists alerts."""
