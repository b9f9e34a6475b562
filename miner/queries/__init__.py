"""What a channel's texts and terms say about a search: which titles hold its words, what it meant, how it may go on."""
