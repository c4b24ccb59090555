"""The ingest service: validates and stores runs and the commit graph."""
