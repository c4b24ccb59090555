"""Each detector turns a block of series with enough points into one `Detection` per series."""
