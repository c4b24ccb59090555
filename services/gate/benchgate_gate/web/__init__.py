"""The pages and the JSON API. They only call the gRPC methods, which is where access is checked."""
