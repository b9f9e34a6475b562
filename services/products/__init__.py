"""Reports on products, for people and programs."""
