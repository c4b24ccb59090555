"""The index of a repository's commits, runs and decisions, and what follows from them."""
