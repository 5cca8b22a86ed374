"""The encoding in unbounded integers, which suits products and quotients.

A value is a polynomial that equals its bits modulo 2**width. So `a * b + c` needs no wrapping until an
operator such as `<` or `//` reads it as a number. What has no arithmetic meaning here is an unknown
function, so `unsat` is a proof but `sat` shows nothing.
"""

import re
from collections.abc import Callable

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.operators import DIVISIONS
from saturate.ir.types import DType, bool_
from saturate.prove.arithmetic import IntegerProblem, equivalence, negation
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal, keeps_bits
from saturate.prove.polynomial import Polynomial

EXACT: dict[str, Callable[[IntegerProblem, Polynomial, Polynomial], Polynomial]] = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": IntegerProblem.product,
}
CONNECTIVES = {"and": "and", "or": "or", "xor": "xor", "eq": "=", "ne": "xor", "select": "ite"}
MAX_RUNS = 4


class IntegerEncoding(IntegerProblem):
    def __init__(self, goal: Goal) -> None:
        super().__init__()
        self.numbers: dict[Expr, Polynomial] = {}
        self.formulas: dict[Expr, str] = {}
        """The bools, and the floats as terms of sort Real."""
        self._functions: set[str] = set()
        self._done: set[Expr] = set()
        self._truncates = any(node.op.name in ("div", "rem") and node.type.is_signed for node in goal.nodes)
        """Whether a signed `div` or `rem` occurs. Then `//` divides magnitudes too, to share quotients."""
        for assumption in sorted(goal.assumptions, key=_urgency):
            self._encode(assumption)
            self.facts.append(self.formulas[assumption])
            self._learn(assumption)
        self._encode(goal.left, goal.right)
        self.violation = negation(self._same(goal.left, goal.right))

    def _encode(self, *roots: Expr) -> None:
        for node in postorder(roots, self._done):
            self._done.add(node)
            if node.type.is_float:
                self.formulas[node] = self.named(self.float_term(node), "Real")
            elif node.type is bool_:
                self.formulas[node] = self.named(self._formula(node))
            else:
                self.numbers[node] = self.small(self.tightened(self._number(node)))

    def _learn(self, assumption: Expr) -> None:
        """Narrows bounds by an assumption, which spares later reads their wrapping."""
        is_negated = assumption.op.name == "not"
        node = assumption.args[0] if is_negated else assumption
        if not node.args or not (type_ := node.op.operands[0]).is_integer:
            return
        name = node.op.name
        if name.endswith("_fits") and not is_negated:
            self.state(self._exact(node).between(type_.min, type_.max))
        elif name in ("lt", "le"):
            a, b = (self.read(arg, type_) for arg in (node.args[::-1] if is_negated else node.args))
            gap = int((name == "lt") != is_negated)
            self.state(a.between(a.low, b.high - gap))
            self.state(b.between(a.low + gap, b.high))
        elif name in ("eq", "ne") and node.args[1].bits is not None:
            value = self.read(node.args[0], type_)
            bits = node.args[1].bits
            if (name == "eq") != is_negated:
                self.state(value.between(bits, bits))
                if bits == 0 and node.args[0].op.name in ("rem", "mod"):
                    self._learn_multiple(node.args[0])
            else:
                self.state(value.between(value.low + (value.low == bits), value.high - (value.high == bits)))

    def _learn_multiple(self, remainder: Expr) -> None:
        """Given that `a % b` is 0, writes `a` as `(a // b) * b`, so that later divisions cancel."""
        a, b = (self.read(arg, remainder.type) for arg in remainder.args)
        if b.low > 0:
            multiple = self.product(self.quotient(a, b), b)
            self.facts.append(self.equal(multiple, a))
            self.numbers[remainder.args[0]] = self.state(multiple.between(a.low, a.high))

    def read(self, node: Expr, type_: DType) -> Polynomial:
        """The number that the node's bits are at this type."""
        if type_ is bool_:
            return self.choose(self.formulas[node], 1, 0)
        value = self.modulo(self.numbers[node] - type_.min, 1 << type_.bits) + type_.min
        known = value.between(*bits_known(node).interval(type_))
        return known if known == value else self.state(known)

    def _same(self, a: Expr, b: Expr) -> str:
        if not a.type.is_integer:
            return f"(= {self.formulas[a]} {self.formulas[b]})"
        size = 1 << a.type.bits
        if (gap := self.modulo(self.numbers[a] - self.numbers[b], size)).constant is not None:
            return self.equal(gap, 0)
        signs = min(
            a.type.unsigned,
            a.type.signed,
            key=lambda type_: sum(
                not type_.min <= self.numbers[x].low <= self.numbers[x].high <= type_.max for x in (a, b)
            ),
        )
        return self.equal(self.read(a, signs), self.read(b, signs))

    def _exact(self, node: Expr) -> Polynomial:
        a, b = (self.read(arg, node.op.operands[0]) for arg in node.args)
        return EXACT[node.op.name.removesuffix("_fits")](self, a, b)

    def function(self, node: Expr) -> str:
        """The node as an unknown function of its operands."""
        op, sorts = node.op, {"float": "Real", "bool": "Bool"}
        if not node.args or (
            op.name == "bitcast" and node.args[0].type.is_float and keeps_bits(node.args[0])
        ):
            return self.declare(sorts.get(node.type.kind, "Int"))
        if op.label not in self._functions:
            self._functions.add(op.label)
            operands = " ".join(sorts.get(type_.kind, "Int") for type_ in op.operands)
            self.declarations.append(
                f"(declare-fun {op.label} ({operands}) {sorts.get(op.type.kind, 'Int')})"
            )
        args = [
            self.formulas.get(arg) or self.text(self.read(arg, type_))
            for arg, type_ in zip(node.args, op.operands, strict=True)
        ]
        return f"({op.label} {' '.join(args)})"

    def float_term(self, node: Expr) -> str:
        """A term of sort Real for a float. Here it only tells floats apart; subclasses give it meaning."""
        if node.op.name == "select":
            return f"(ite {' '.join(self.formulas[arg] for arg in node.args)})"
        return self.function(node)

    def from_floats(self, node: Expr) -> str:
        """A term for an integer or bool whose operands are floats."""
        return self.function(node)

    def _formula(self, node: Expr) -> str:
        name, args = node.op.name, node.args
        if not args:
            return self.function(node) if node.bits is None else str(node.value).lower()
        type_ = node.op.operands[-1]
        if type_.is_float:
            return self.from_floats(node)
        if name == "not":
            return negation(self.formulas[args[0]])
        if type_ is bool_ and name in CONNECTIVES:
            return f"({CONNECTIVES[name]} {' '.join(self.formulas[arg] for arg in args)})"
        if name in ("eq", "ne"):
            return self._same(*args) if name == "eq" else negation(self._same(*args))
        if name in ("lt", "le"):
            return self.at_most(self.read(args[0], type_) + int(name == "lt"), self.read(args[1], type_))
        if name == "cast":
            return negation(self.equal(self.read(args[0], type_), 0))
        if name.endswith("_fits"):
            exact = self._exact(node)
            return f"(and {self.at_most(type_.min, exact)} {self.at_most(exact, type_.max)})"
        return self.function(node)

    def _opaque(self, node: Expr) -> Polynomial:
        text = self.from_floats(node) if node.args and node.op.operands[0].is_float else self.function(node)
        return self.defined(text, *(node.range or (node.type.min, node.type.max)))

    def _number(self, node: Expr) -> Polynomial:
        name, args, type_ = node.op.name, node.args, node.type
        if node.bits is not None:
            return Polynomial.of(type_.signed.wrap(node.bits))
        if not args or node.op.operands[0].is_float:
            return self._opaque(node)
        if name == "cast":
            source = node.op.operands[0]
            return self.read(args[0], source) if source.bits < type_.bits else self.numbers[args[0]]
        if name == "select":
            return self.choose(self.formulas[args[0]], self.numbers[args[1]], self.numbers[args[2]])
        if name in EXACT:
            return EXACT[name](self, *(self.tightened(self.numbers[arg]) for arg in args))
        if name in ("neg", "not"):
            return -self.numbers[args[0]] - int(name == "not")
        if name in ("and", "or", "xor"):
            both = self._conjunction(node)
            total = self.numbers[args[0]] + self.numbers[args[1]]
            return both if name == "and" else total - both * (1 if name == "or" else 2)
        if name == "shl":
            return self.product(self.numbers[args[0]], self._power(args[1]))
        operands = [self.read(arg, type_) for arg in args]
        if name == "shr":
            return self.quotient(operands[0], self._power(args[1]))
        if name == "mulhi":
            return self.floor_divide(self.product(*operands), 1 << type_.bits)
        if name in DIVISIONS:
            return self._division(node, *operands)
        if name == "abs":
            return self._magnitude(operands[0])
        if name in ("min", "max"):
            a, b = operands
            return self.choose(self.at_most(a, b), *((a, b) if name == "min" else (b, a)))
        return self._opaque(node)

    def _is_positive(self, value: Polynomial) -> str:
        """A formula for the value's sign. For zero it may say either, so `value <= 0` is plain "false"."""
        return "false" if self.tightened(value).high <= 0 else self.at_most(0, value)

    def _magnitude(self, value: Polynomial) -> Polynomial:
        return self.state(
            self.choose(self._is_positive(value), value, -value).between(0, max(-value.low, value.high))
        )

    def _power(self, amount: Expr) -> Polynomial:
        count = self.modulo(self.numbers[amount], amount.type.bits)
        if count.constant is not None:
            return Polynomial.of(1 << count.constant)
        name, table = self.named(self.text(count), "Int"), "1"
        for k in range(1, amount.type.bits):
            table = f"(ite (= {name} {k}) {1 << k} {table})"
        return self.defined(table, 1 << max(count.low, 0), 1 << max(count.high, 0))

    def _conjunction(self, node: Expr) -> Polynomial:
        """The operands' `and`, from which their `or` and `xor` follow."""
        a, b, type_ = *node.args, node.type
        first, second = bits_known(a), bits_known(b)
        if (first.zeros | second.zeros) == type_.mask:
            return Polynomial.of(0)
        if b.bits is not None:
            # Bits that are zero anyway may join a run of ones, if they reach the top.
            mask = b.bits | (type_.mask & -(1 << first.high.bit_length()))
            runs = [match.span() for match in re.finditer("1+", f"{mask:b}"[::-1]) if b.bits >> match.start()]
            if len(runs) <= MAX_RUNS:
                total = Polynomial.of(0)
                for start, end in runs:
                    below = self.numbers[a] if end == type_.bits else self.modulo(self.numbers[a], 1 << end)
                    total += self.floor_divide(below, 1 << start) * (1 << start)
                return total
        for one, other in ((a, b), (b, a)):
            facts = bits_known(one)
            if facts.signed_low >= -1 and facts.signed_high <= 0:
                return self.choose(self.equal(self.read(one, type_.signed), 0), 0, self.numbers[other])
            if facts.high <= 1:
                return self.choose(
                    self.equal(self.read(one, type_), 0), 0, self.modulo(self.numbers[other], 2)
                )
        return self._bounded_conjunction(self.read(a, type_.signed), self.read(b, type_.signed), type_)

    def _bounded_conjunction(self, a: Polynomial, b: Polynomial, type_: DType) -> Polynomial:
        """An unknown for `a & b`. Its sign bit is exact; its other bits are only bounded by the operands'."""
        half, signs = 1 << (type_.bits - 1), (self.at_most(a, -1), self.at_most(b, -1))
        x, y = (
            self.text(value + self.choose(sign, half, 0)) for value, sign in zip((a, b), signs, strict=True)
        )
        bounds = f"(and (<= {{0}} {x}) (<= {{0}} {y}) (< (+ {x} {y}) (+ {{0}} {half})))"
        both = self.unknown((x, y, type_), 0, half - 1, bounds.format)
        return both + self.choose(f"(and {' '.join(signs)})", -half, 0)

    def _division(self, node: Expr, a: Polynomial, b: Polynomial) -> Polynomial:
        size, is_positive = self._magnitude(b), self._is_positive(b)
        divisor = self.state(self.choose(self.at_most(1, size), size, 1).between(1, max(size.high, 1)))
        rounds_down = node.op.name in ("floordiv", "mod")
        if rounds_down and not self._truncates:
            dividend = self.choose(is_positive, a, -a)
            quotient, rest = self._divide(dividend, divisor)
            rest = self.choose(is_positive, rest, -rest)
        else:
            is_natural = self._is_positive(a)
            quotient, rest = self._divide(self._magnitude(a), divisor)
            are_alike = equivalence(is_natural, is_positive)
            is_floor = "true" if are_alike == "true" else f"(or {are_alike} {self.equal(rest, 0)})"
            quotient, rest = self.choose(are_alike, quotient, -quotient), self.choose(is_natural, rest, -rest)
            if rounds_down:
                quotient, rest = (
                    self.choose(is_floor, quotient, quotient - 1),
                    self.choose(is_floor, rest, rest + b),
                )
        result, is_zero = rest if node.op.name in ("rem", "mod") else quotient, self.equal(b, 0)
        return result if is_zero == "false" else self.choose(is_zero, self._opaque(node), result)

    def _divide(self, a: Polynomial, b: Polynomial) -> tuple[Polynomial, Polynomial]:
        quotient = self.quotient(a, b)
        return quotient, self.state((a - self.product(quotient, b)).between(0, b.high - 1))


def _urgency(assumption: Expr) -> tuple[int, bool]:
    """A sort key. Bounds such as `x < 9` come first, and then equations: both simplify what follows."""
    complexity = sum(bool(arg.args) + (arg.bits is None) for arg in assumption.args)
    return complexity > 1, assumption.op.name != "eq"


def by_integers(goal: Goal, budget: Budget, seed: int = 0) -> bool:
    problem = IntegerEncoding(goal)
    if not problem.products:
        return problem.is_impossible(problem.violation, budget, True, seed)
    if problem.is_impossible(problem.violation, budget.part(budget.left / 2), True, seed):
        return True
    return problem.is_impossible(problem.violation, budget, False, seed)
