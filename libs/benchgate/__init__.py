"""The libraries that benchgate's services and command line share."""
