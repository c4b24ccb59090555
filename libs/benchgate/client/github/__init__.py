"""What benchgate says on GitHub and asks of it. PyGithub is slow to import, so only jobs with a token load this."""
