"""The durable job queue: jobs, their leases, and findings that queue their own bisection."""
