"""The analysis service: judges runs against their baselines and watches history."""
