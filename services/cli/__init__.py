"""The `shengci` command."""
