"""The rule language, and the matchers that run rules outside the e-graph."""
