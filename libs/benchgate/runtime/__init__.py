"""What every service process needs: a gRPC server, periodic work and a clean stop."""
