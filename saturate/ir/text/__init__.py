"""Programs as text and JSON. Rules and targets share the syntax, which is parsed, never executed."""
