"""Work on all the bytes or halves of a word at once."""
