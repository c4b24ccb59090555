"""Carries an archive's files between a store and a git ref, a bucket or a folder."""
