"""The archive's files: their format, what belongs in them, and thinning. `client.archive` carries them."""
