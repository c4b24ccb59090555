"""Times each feature through the interface that users call. `make bench` runs it."""
