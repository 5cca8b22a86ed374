"""Files, time limits, signals and worker processes. It knows nothing of programs."""
