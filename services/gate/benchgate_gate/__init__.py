"""The gate service: merge checks and acknowledgements."""
