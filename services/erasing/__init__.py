"""Taking texts out of a channel, with all that was counted or quoted from them."""
