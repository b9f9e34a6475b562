"""How each shipped model is made. docs/model-cards.md says the same in words."""
