"""The default algorithm: evidence about each candidate, and the model that weighs it."""
