"""What `backfill` and `bisect` ask of the store."""
