"""Replays a repository's own history through the gate, to show how each rule would have done."""
