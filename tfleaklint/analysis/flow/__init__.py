"""What a fix must know of a program. Where the analysis guesses in order to stay silent, these assume the worst."""
