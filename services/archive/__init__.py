"""A channel's archive of past text: its chunks in Redis, and a process's copy of them."""
