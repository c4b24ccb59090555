"""What commands do on GitHub: the status and the comment, acknowledgements, and the bundles of forks."""
