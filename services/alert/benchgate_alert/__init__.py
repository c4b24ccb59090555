"""The alert service: tells teams about changes on their branches."""
