"""Imports rule tables written for Mesa's `nir_algebraic`. docs/mesa.md is the manual."""

from saturate.formats.nir.export import rules_to_nir
from saturate.formats.nir.importer import NirOutcome, NirRuleset, rules_from_nir

__all__ = ["NirOutcome", "NirRuleset", "rules_from_nir", "rules_to_nir"]
