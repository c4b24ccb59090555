"""What `benchgate init` finds in a repository, and what it writes."""
