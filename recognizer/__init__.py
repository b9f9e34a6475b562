"""Text and a snapshot in, entities out."""
