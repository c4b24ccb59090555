"""A repository's commits, runs and decisions in memory, and what follows from them."""
