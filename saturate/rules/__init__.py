"""The rule language, the one matcher, and the greedy rewriter."""
