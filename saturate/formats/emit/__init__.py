"""A result as code to paste. docs/emit.md describes each language."""
