"""Backups of a store that is being served."""
