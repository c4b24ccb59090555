"""The API and the events, generated from proto/ by `make generate`."""
