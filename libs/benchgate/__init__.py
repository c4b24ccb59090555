"""The libraries that benchgate's services and command line share."""

__version__ = "0.2.0"
