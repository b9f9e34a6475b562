"""One engine for people's decisions on every kind of thing. kinds.py says how to add a kind."""
