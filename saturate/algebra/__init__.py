"""Normal forms, and the rewrites that are computed from them rather than matched."""
