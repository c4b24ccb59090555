"""Part of every verdict's fingerprint. Raise it whenever the default rule could answer differently."""

RULE_VERSION = 12
