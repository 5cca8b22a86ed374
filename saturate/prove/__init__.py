"""Proofs that a rule holds and that two programs agree. docs/proofs.md says what a proof covers."""

from saturate.prove.programs import equivalent
from saturate.prove.rules import check_user_rules, prove_rule, prove_rules
from saturate.prove.verdict import Counterexample, Verdict

__all__ = ["Counterexample", "Verdict", "check_user_rules", "equivalent", "prove_rule", "prove_rules"]
