"""Finds short instruction sequences by what they compute. All of it derives from the target's file."""
