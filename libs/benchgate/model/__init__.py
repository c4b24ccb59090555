"""What every other part speaks: identities, units, settings, limits, results and reports."""
