"""The watcher: turns the history of each watched branch into findings and statuses. Start at scanning.py."""
