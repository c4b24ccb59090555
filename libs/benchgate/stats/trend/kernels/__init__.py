"""The default detector's loops. Points are in noise widths (standard deviations), and have no holes.

A miss is a point's residual. `sharpness` scales it: by 1, or by less in a stretch that is noisier than the rest.

A scan runs them as machine code, so run `make kernels` after an edit; see `benchgate.stats.trend.compiled`.
They are in the Python that numba compiles, and neither allocate nor raise: their room is in the `Block`.
"""
