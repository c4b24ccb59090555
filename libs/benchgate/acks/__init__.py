"""Acknowledgements: what one records, where its change landed, and the one rule for what is accepted."""
