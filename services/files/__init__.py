"""Files as people have them, read the same way for every command."""
