"""Training of the ranker. Only this package needs LightGBM."""
