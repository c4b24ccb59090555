"""The parts of `benchmarks.live_accuracy`, and under sources/ the projects that it measures."""
