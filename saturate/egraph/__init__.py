"""The e-graph, and its saturation by rules and computed rewrites under a budget."""
