"""Targets, their cost model, and the way from an e-graph to a listing."""
