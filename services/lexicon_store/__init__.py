"""Each channel's lexicon in Redis: storing, curating, following, releasing and backing it up."""
