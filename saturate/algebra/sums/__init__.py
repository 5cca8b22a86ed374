"""Sums of multiples of atoms: their one normal form, and the ways to write it back."""
