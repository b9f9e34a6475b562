"""Redis: the connection, key names and the embedded server."""
