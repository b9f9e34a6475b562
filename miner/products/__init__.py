"""Which goods a channel has seen, and which of them are new."""
