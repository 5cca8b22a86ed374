"""The Python-like syntax that programs, rules and targets share. It is parsed, never executed."""
