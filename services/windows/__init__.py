"""Panes close into windows, which are mined as jobs and applied to the lexicon in order."""
