"""Every computed rewrite, by the name under which a ruleset lists it."""

from saturate.algebra.arms import CaseSplit, ConstantArm, GuardedArm
from saturate.algebra.computed import Computed
from saturate.algebra.conditions import RangeTests
from saturate.algebra.demanded import DemandedBits
from saturate.algebra.dividing import DivisionByConstant, LowerConstantDivisor
from saturate.algebra.families.carries import CarryChain
from saturate.algebra.families.distances import Distance
from saturate.algebra.families.divisors import Divisibility, SingleBitDivisor
from saturate.algebra.families.intervals import EarlyIntervals, IntervalSet
from saturate.algebra.families.logic import TruthTable
from saturate.algebra.families.masks import MaskedTest
from saturate.algebra.families.mixed_sums import MixedSum
from saturate.algebra.families.orderings import Ordering
from saturate.algebra.families.priorities import PriorityChain
from saturate.algebra.guessing.pruning import LinearProof
from saturate.algebra.lanes.rewrites import HalfPairs, Lanes, RunTimeSelectors, SmallIntegers
from saturate.algebra.provenance import BitProvenance
from saturate.algebra.recognition import Recognition
from saturate.algebra.sums.normalizing import LinearForm
from saturate.algebra.sums.planning import LinearSum, SubnormalArithmetic
from saturate.algebra.sums.rearranging import Rearrangement
from saturate.algebra.tables import ValueTable

_IN_ORDER = (
    SingleBitDivisor,
    EarlyIntervals,
    GuardedArm,
    CaseSplit,
    ConstantArm,
    ValueTable,
    DemandedBits,
    LinearForm,
    LinearProof,
    Ordering,
    PriorityChain,
    Distance,
    IntervalSet,
    MaskedTest,
    Divisibility,
    CarryChain,
    MixedSum,
    TruthTable,
    RangeTests,
    DivisionByConstant,
    LinearSum,
    SubnormalArithmetic,
    HalfPairs,
    Lanes,
    SmallIntegers,
    RunTimeSelectors,
    BitProvenance,
    Rearrangement,
    LowerConstantDivisor,
    Recognition,
)
COMPUTED: dict[str, type[Computed]] = {kind.name: kind for kind in _IN_ORDER}
"""In the order in which they take their turns: those that simplify, then those that write for the machine."""
