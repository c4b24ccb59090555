"""The trend watcher: turns the history of each watched branch into findings and statuses."""
