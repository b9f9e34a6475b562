"""All that has a socket, a clock or a command line."""
