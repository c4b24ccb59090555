"""One module for each benchmark harness, with a reader for each of its outputs. known.py lists them."""
