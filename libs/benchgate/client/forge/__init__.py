"""Publishes on GitHub and GitLab, and reads from them. Their libraries load slowly, so only jobs with a token do."""
