"""Each module's `detect(suite, family)` turns a block of series into one `Detection` per series.

Every series has enough points. `family` is the number of such series in all blocks.
"""
