"""The parts of `benchgate runner`."""
