"""Learning from corrected texts, on top of the models in use, with no training command."""
