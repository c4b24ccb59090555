"""What commands do on GitHub and GitLab: the status, the comment, acknowledgements and alerts."""
