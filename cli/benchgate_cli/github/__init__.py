"""What commands do on GitHub: the status, the comment and acknowledgements."""
