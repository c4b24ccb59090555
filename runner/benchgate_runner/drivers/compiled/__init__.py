"""How the drivers of compiled programs count, profile and compare them."""
