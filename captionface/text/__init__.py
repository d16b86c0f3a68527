"""Text as input: the vocabulary of appearance, the parser of descriptions, and the text encoders."""
