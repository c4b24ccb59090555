"""Lets a CI job in by the OIDC token that its forge signed, in place of a stored secret."""
