"""`benchgate runner`: takes jobs from a server, and measures or bisects their commits."""
