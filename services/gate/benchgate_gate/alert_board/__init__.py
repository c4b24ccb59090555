"""Lists alerts for the pages."""
