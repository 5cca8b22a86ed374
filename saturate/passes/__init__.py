"""The one driver, with its settings, and the passes before and after it."""
