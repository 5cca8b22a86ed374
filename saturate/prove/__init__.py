"""Are two expressions equal, given facts? docs/proofs.md says what a proof covers."""
