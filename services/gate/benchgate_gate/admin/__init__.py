"""The operator's calls: tokens and backups."""
