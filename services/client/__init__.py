"""For users' own programs: a lexicon followed from afar, and a jieba tokenizer on it."""
