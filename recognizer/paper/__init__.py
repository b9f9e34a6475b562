"""The published methods, kept to measure `best` against."""
