"""Turns what the search finds into rules, so that later runs need no search for it."""
