"""The default detector's compiled loops. Points are in noise widths (standard deviations), and have no holes.

A miss is a point's residual. `sharpness` scales it: by 1, or by less in a stretch that is noisier than the rest.

They use plain loops and few NumPy functions, each of which would add to the first run's compile time.
numba notices only edits to a kernel's own file: delete __pycache__ here after changing one that others call.
"""
