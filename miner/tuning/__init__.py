"""Learning from the terms on which people overruled the ranker, to overrule it on others like them."""
