"""Texts in, scored terms out."""
