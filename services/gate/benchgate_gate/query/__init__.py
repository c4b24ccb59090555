"""Reads histories, runs and alerts, and records decisions about them."""
