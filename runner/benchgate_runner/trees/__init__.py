"""Measures a commit in a worktree of its own, and sees to it that the worktree's code is what runs."""
