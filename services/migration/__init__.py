"""Bringing data that an older release stored in Redis to the present format."""
