"""Publishes checks on GitHub, and reads from it. PyGithub is slow to import, so only jobs with a token do."""
