"""The parts of `benchgate runner` and `benchgate jobs`."""
