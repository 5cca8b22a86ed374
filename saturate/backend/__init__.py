"""From an e-graph to a listing: tiles, the chosen machine code, its order and its registers."""
