"""Alerts as they follow from the store. The alert service routes them, and the pages of the gate list them."""
