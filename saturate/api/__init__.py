"""The functions that users call, and what those return."""
