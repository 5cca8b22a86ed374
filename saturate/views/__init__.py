"""Pictures and tables: e-graphs, programs and comparisons for notebooks, pages and papers."""
