"""Equality saturation: egglog matches patterns and closes congruences; facts and constants live here."""
