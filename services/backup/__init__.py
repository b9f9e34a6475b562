"""Whole channels to and from one file."""
