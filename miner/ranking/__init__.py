"""The default algorithm: each candidate's features, and the models that score them."""
