"""Which strings a stream uses as names, judged by all their uses together."""
