"""Drops old raw samples."""
