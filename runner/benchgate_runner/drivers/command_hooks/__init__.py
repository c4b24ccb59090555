"""What makes the Python and Node processes of a timed command profile themselves."""
