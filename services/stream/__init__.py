"""The ingest, mine and tag roles, and the panes and jobs between them."""
