"""Finds unknown Chinese entity words and puts them to work."""
