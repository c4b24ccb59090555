"""Statistics on NumPy arrays. Nothing here knows of gRPC, the bus, the store or the clock."""
