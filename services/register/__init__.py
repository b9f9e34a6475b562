"""A channel's memory of products: its lots of sightings in Redis, and a process's register made from them."""
