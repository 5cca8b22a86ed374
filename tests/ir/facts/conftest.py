"""Runs Python functions on symbolic integers, down every path, and proves claims about what they return."""

import functools

import bitwuzla
import pytest
import z3


class Path:
    """One run. It takes the given turns at the first branches, and the false one at each later branch."""

    def __init__(self, turns, max_shift):
        self.max_shift, self.is_unbounded = max_shift, False
        self.turns, self.taken, self.lines, self.duties = turns, [], [], []

    def define(self, text, sort):
        self.lines.append(f"(define-fun t{len(self.lines)} () {sort} {text})")
        return f"t{len(self.lines) - 1}"

    def integer(self, low, high):
        width = max(~low, high).bit_length() + 1
        self.lines.append(f"(declare-const t{len(self.lines)} (_ BitVec {width}))")
        value = Integer(self, f"t{len(self.lines) - 1}", width)
        self.assume((low <= value) & (value <= high))
        return value

    def whole(self):
        self.is_unbounded = True
        self.lines.append(f"(declare-const t{len(self.lines)} Int)")
        return Whole(self, f"t{len(self.lines) - 1}")

    def unsigned(self, text, width):
        """The integer that an SMT-LIB bit-vector is."""
        return Integer(self, f"(concat #b0 {text})", width + 1)

    def assume(self, condition):
        """Holds from here on: what was claimed earlier may not lean on it."""
        self.duties.append(("assume", truth_text(condition)))

    def claim(self, condition):
        self.duties.append(("claim", truth_text(condition)))

    def branch(self, condition):
        turn = self.turns[len(self.taken)] if len(self.taken) < len(self.turns) else False
        self.taken.append(turn)
        self.assume(condition if turn else ~condition)
        return turn

    def can_fail(self):
        holds = "true"
        for kind, text in reversed(self.duties):
            holds = self.define(f"({'=>' if kind == 'assume' else 'and'} {text} {holds})", "Bool")
        script = "\n".join([*self.lines, f"(assert (not {holds}))"])
        if self.is_unbounded:
            solver = z3.SimpleSolver(ctx=z3.Context())
            solver.from_string(script)
            return solver.check() != z3.unsat
        parser = bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options())
        parser.parse(f"(set-logic ALL) {script}", True, False)
        return parser.bitwuzla().check_sat() != bitwuzla.Result.UNSAT

    def extreme(self, is_least, *values):
        def pick(a, b):
            first_wins = a <= b if is_least else a >= b
            if isinstance(first_wins, bool):
                return a if first_wins else b
            if self.is_unbounded:
                return Whole(self, f"(ite {first_wins.text} {a} {b})")
            return Integer.combine(self, f"(ite {first_wins.text} {{}} {{}})", a, b, max)

        return functools.reduce(pick, values if len(values) > 1 else values[0])


def truth_text(condition):
    return str(condition).lower() if isinstance(condition, bool) else condition.text


class Truth:
    def __init__(self, path, text):
        self.path, self.text = path, path.define(text, "Bool")

    def __bool__(self):
        return self.path.branch(self)

    def __invert__(self):
        return Truth(self.path, f"(not {self.text})")

    def __and__(self, other):
        return Truth(self.path, f"(and {self.text} {truth_text(other)})")

    def __or__(self, other):
        return Truth(self.path, f"(or {self.text} {truth_text(other)})")

    def __eq__(self, other):
        return Truth(self.path, f"(= {self.text} {truth_text(other)})")

    __rand__, __ror__ = __and__, __or__


def _width(value):
    return value.width if isinstance(value, Integer) else max(~value, value).bit_length() + 1


def _widened(value, width):
    if isinstance(value, Integer):
        return f"((_ sign_extend {width - value.width}) {value.text})"
    return f"(_ bv{value % (1 << width)} {width})"


def _both_ways(operation):
    return (lambda a, b: operation(a.path, a, b)), (lambda b, a: operation(b.path, a, b))


def _arithmetic(template, grow):
    return _both_ways(lambda path, a, b: Integer.combine(path, template, a, b, grow))


def _division(template):
    def divide(path, a, b):
        path.claim(b != 0)
        return Integer.combine(path, template, a, b, _carrying)

    return _both_ways(divide)


def _comparison(name):
    def compare(a, b):
        width = max(_width(a), _width(b))
        return Truth(a.path, f"({name} {_widened(a, width)} {_widened(b, width)})")

    return compare


def _carrying(a, b):
    return max(a, b) + 1


def _shift_left(path, a, n):
    most = n if isinstance(n, int) else min((1 << n.width - 1) - 1, path.max_shift)
    path.claim((n >= 0) & (n <= most))
    return Integer.combine(path, "(bvshl {} {})", a, n, lambda width, other: max(width + most, other))


def _shift_right(path, a, n):
    path.claim(n >= 0)
    return Integer.combine(path, "(bvashr {} {})", a, n, max)


class Integer:
    """Python's integer, as a bit-vector that each operation widens enough never to wrap."""

    def __init__(self, path, text, width):
        self.path, self.text, self.width = path, path.define(text, f"(_ BitVec {width})"), width

    @staticmethod
    def combine(path, template, a, b, grow):
        width = grow(_width(a), _width(b))
        return Integer(path, template.format(_widened(a, width), _widened(b, width)), width)

    __add__, __radd__ = _arithmetic("(bvadd {} {})", _carrying)
    __sub__, __rsub__ = _arithmetic("(bvsub {} {})", _carrying)
    __mul__, __rmul__ = _arithmetic("(bvmul {} {})", lambda a, b: a + b)
    __and__, __rand__ = _arithmetic("(bvand {} {})", max)
    __or__, __ror__ = _arithmetic("(bvor {} {})", max)
    __xor__, __rxor__ = _arithmetic("(bvxor {} {})", max)
    __mod__, __rmod__ = _division("(bvsmod {} {})")
    _truncated, _ = _division("(bvsdiv {} {})")
    _remainder, _ = _division("(bvsrem {} {})")
    __lshift__, __rlshift__ = _both_ways(_shift_left)
    __rshift__, __rrshift__ = _both_ways(_shift_right)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ["bvslt", "bvsle", "bvsgt", "bvsge"])
    __eq__, __ne__ = map(_comparison, ["=", "distinct"])

    def __floordiv__(self, other):
        is_exact_or_positive = self._remainder(other) == self % other
        return self._truncated(other) - Integer(self.path, f"(ite {is_exact_or_positive.text} #b00 #b01)", 2)

    def __neg__(self):
        return 0 - self

    def __invert__(self):
        return self ^ -1

    def __bool__(self):
        return bool(self != 0)

    def _count(self, tests):
        width = self.width.bit_length() + 1
        ones = " ".join(f"(ite {test.text} (_ bv1 {width}) (_ bv0 {width}))" for test in tests)
        return Integer(self.path, f"(bvadd (_ bv0 {width}) {ones})", width)

    def bit_length(self):
        self.path.claim(self >= 0)
        return self._count([self >= 1 << k for k in range(self.width)])

    def bit_count(self):
        self.path.claim(self >= 0)
        return self._count([self & 1 << k != 0 for k in range(self.width)])


class Whole:
    """Python's integer without any bound, for the code that only multiplies, divides and compares."""

    def __init__(self, path, text):
        self.path, self.text = path, path.define(text, "Int")

    def __str__(self):
        return self.text

    def __mul__(self, other):
        return Whole(self.path, f"(* {self} {other})")

    def __neg__(self):
        return Whole(self.path, f"(- {self})")

    def __floordiv__(self, other):
        self.path.claim((other < 0) | (other > 0))
        return Whole(self.path, f"(ite (> {other} 0) (div {self} {other}) (div (- {self}) (- {other})))")

    __lt__, __le__, __gt__, __ge__ = (
        lambda a, b, name=name: Truth(a.path, f"({name} {a} {b})") for name in ("<", "<=", ">", ">=")
    )


@pytest.fixture
def holds_on_every_path(monkeypatch):
    """Gives a function that runs `scenario(path)` down every path, and says whether all claims hold."""

    def explore(scenario, module, max_shift):
        waiting = [[]]
        while waiting:
            path = Path(waiting.pop(), max_shift)
            monkeypatch.setattr(module, "min", functools.partial(path.extreme, True), raising=False)
            monkeypatch.setattr(module, "max", functools.partial(path.extreme, False), raising=False)
            scenario(path)
            waiting += [[*path.taken[:k], True] for k in range(len(path.turns), len(path.taken))]
            if path.can_fail():
                return False
        return True

    return explore
