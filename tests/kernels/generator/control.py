"""Random branches and loops. `statements` is left to a subclass."""

from contextlib import contextmanager
from dataclasses import replace

from .builder import NEGATED, Value, constant, full_range, narrowed, phi_text
from .expressions import Expressions

MOST_TURNS = 40  # of all the loops around a statement together


class Control(Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        self.turns = 1
        self.is_converged = True  # the whole workgroup comes here
        self.exits = []  # for each loop around here, or the kernel: its label, and the ways that lead there

    @contextmanager
    def scope(self, is_uniform, turns=1):
        saved = list(self.pool), self.is_converged, self.turns
        self.is_converged, self.turns = self.is_converged and is_uniform, self.turns * turns
        yield
        self.pool, self.is_converged, self.turns = saved

    def way(self):
        return self.block, dict(self.totals)

    def meet(self, label, ways):
        self.begin(label)
        self.totals = {key: self.phi([(block, totals[key]) for block, totals in ways]) for key in ways[0][1]}

    def arms(self, labelled, end, is_uniform, ways):
        """Runs each function in its block, from the same totals, and joins them at `end`."""
        totals, known, start = self.totals, {value.name: value for value in self.pool}, len(self.recipes)
        for label, write in labelled:
            self.begin(label)
            self.totals = dict(totals)
            with self.scope(is_uniform):
                write()
            ways.append(self.way())
            self.do(f"br label %{end}")
        self.meet(end, ways)
        self.repeat_outside(self.recipes[start:], known)

    def repeat_outside(self, recipes, known):
        """The same operations where the guard does not hold, to catch a fact that leaks from it."""
        for opcode, a, b in recipes[:3]:
            a, b = known.get(a.name), known.get(b.name) if b.name[0] == "%" else b
            is_safe = b and (b.name[0] != "%" or opcode in ("add", "sub", "mul", "and", "or", "xor"))
            if a and is_safe and self.chance(0.7):
                self.keep(self.binary(opcode, a, b))

    def when(self, condition, then, otherwise=None):
        yes, no, end = self.fresh("then"), self.fresh("else"), self.fresh("join")
        self.do(f"br {condition}, label %{yes}, label %{no if otherwise else end}")
        labelled = [(yes, then), (no, otherwise)] if otherwise else [(yes, then)]
        self.arms(labelled, end, condition.is_uniform, [] if otherwise else [self.way()])

    def guard(self):
        condition, a, predicate, b = self.comparison(is_uniform=self.chance(0.35))
        inside, early = narrowed(a, predicate, b), []
        if self.chance(0.3):
            # Its flags hold only under the guard, so it is poison elsewhere.
            early.append(self.binary(self.one_of("add", "mul", "sub"), inside, self.number(a.type)))
        has_two_tests = self.chance(0.3)
        if has_two_tests:
            second = self.comparison(is_uniform=condition.is_uniform)[0]
            text = self.one_of(f"and {condition}, {second.name}", f"select {condition}, {second}, i1 false")
            condition = self.emit("i1", text, uses=[condition, second])

        def arm(value, others=()):
            self.pool += [*others, value]
            for each in (*others, value):
                self.keep(self.integer(each))
            self.statements(self.one_of(0, 1, 1, 2))

        outside = a if has_two_tests else narrowed(a, NEGATED[predicate], b)
        self.when(condition, lambda: arm(inside, early), self.one_of(None, lambda: arm(outside)))

    def guarded_division(self):
        a = self.pick()
        b = self.pick(a.type)
        opcode = self.one_of("udiv", "urem", "sdiv", "srem")
        condition = self.compare("ne" if opcode[0] == "u" else "sgt", b, 0)
        self.when(condition, lambda: self.keep(self.emit(a.type, f"{opcode} {a}, {b.name}")))

    def switch(self):
        value = self.bounded(self.pick(is_uniform=self.chance(0.3)), -3, 7)
        cases, end = self.random.sample(range(-1, 7), self.one_of(2, 3, 4)), self.fresh("join")
        labels = [self.fresh("case") for _ in range(self.one_of(2, 3))]
        targets = [*labels, *(self.one_of(*labels, end) for _ in cases)][: len(cases) + 1]
        self.random.shuffle(targets)
        table = " ".join(f"{value.type} {n}, label %{to}" for n, to in zip(cases, targets[1:], strict=True))
        self.do(f"switch {value}, label %{targets[0]} [ {table} ]")
        labelled = [(label, lambda: self.statements(1)) for label in labels]
        self.arms(labelled, end, value.is_uniform, [self.way()] * targets.count(end))

    def leave_early(self):
        """A `break` or a `return`."""
        label, ways, must_be_uniform = self.exits[-1]
        if must_be_uniform and not self.is_converged:
            return
        condition, a, predicate, b = self.comparison(is_uniform=must_be_uniform)
        if len(self.exits) == 1:
            # Most work-items should go on.
            rare = self.compare("eq", self.binary("and", self.pick(is_uniform=must_be_uniform), 3), 1)
            condition = self.emit("i1", f"and {condition}, {rare.name}")
        else:
            self.pool.append(narrowed(a, NEGATED[predicate], b))
        ways.append(self.way())
        self.do(f"br {condition}, label %{label}, label %{(rest := self.fresh('on'))}")
        self.begin(rest)

    def loop(self, start, turns, is_uniform, goes_on, advance, body):
        """`goes_on`, `advance` and `body` take the counter, which begins as `start` and has its range."""
        head, inner, end = self.fresh("loop"), self.fresh("body"), self.fresh("done")
        tests_first, ways = self.chance(0.4), []
        if tests_first:
            self.do(f"br label %{head}")
        else:
            self.do(f"br {goes_on(start)}, label %{head}, label %{end}")
            ways.append(self.way())
        before, first = self.block, {"counter": start, **self.totals}
        self.begin(head)
        phis_at = len(self.lines)
        counter = replace(start, name=self.fresh("%i"), is_uniform=is_uniform)
        self.totals = {key: Value(key, self.fresh("%t"), *full_range(key)) for key in self.totals}
        phis = {"counter": counter, **self.totals}
        if tests_first:
            self.do(f"br {goes_on(counter)}, label %{inner}, label %{end}")
            ways.append(self.way())
            self.begin(inner)

        stays_together = is_uniform and self.chance(0.6)
        self.exits.append((end, ways, stays_together and self.is_converged))
        with self.scope(stays_together, turns):
            body(counter)
            self.statements(self.one_of(0, 1, 2, 3))
            if self.chance(0.3):
                self.leave_early()
        self.exits.pop()

        last = {"counter": advance(counter), **self.totals}
        if tests_first:
            self.do(f"br label %{head}")
        else:
            self.do(f"br {goes_on(last['counter'])}, label %{head}, label %{end}")
            ways.append(self.way())
        self.lines[phis_at:phis_at] = [
            f"  {phi.name} = {phi_text([(before, first[key]), (self.block, last[key])])}"
            for key, phi in phis.items()
        ]
        self.meet(end, ways)
        if tests_first and counter.type[0] == "i":
            self.keep(replace(counter, is_uniform=False))

    def trip_count(self, type_):
        most = min(MOST_TURNS // self.turns, self.one_of(3, 4, 7, 9, 17))
        if self.chance(0.35):
            return constant(type_, self.random.randint(1, most))
        return self.bounded(self.pick(type_, is_uniform=self.chance(0.6)), 0, most)

    def counted_loop(self):
        type_ = self.one_of("i32", "i32", "i32", "i32", "i64", "i64", "i16", "i8")
        trips, step = self.trip_count(type_), self.one_of(1, 1, 1, 2, 3, 4, -1, -2)
        step *= self.one_of(1, 1, 1, 64) if trips.width > 8 else 1
        start = self.one_of(constant(type_, 0), constant(type_, self.one_of(1, -3)), self.pick(type_))
        bound = self.binary("add", start, self.binary("mul", trips, step))
        reach = (trips.high + 1) * step
        (low, high), (least, most) = (
            (start.low + min(reach, 0), start.high + max(reach, 0)),
            full_range(type_),
        )
        if least <= low and high <= most:
            sign = "u" if low >= 0 and self.chance(0.4) else "s"
            predicate = self.one_of("ne", *[sign + ("lt" if step > 0 else "gt")] * 3)
            if abs(step) > 1 and predicate != "ne" and trips.name[0] == "%":
                bound = self.binary("sub", bound, 1 if step > 0 else -1)  # so that the counter steps over it
                predicate = "s" + predicate[1:] if bound.low < 0 else predicate
        else:
            predicate, low, high = "ne", least, most  # the counter may wrap

        def inside(counter):
            return counter if predicate == "ne" else narrowed(counter, predicate, bound)

        def body(counter):
            self.pool.append(inside(counter))
            self.keep(self.integer(inside(counter)))

        self.loop(
            replace(start, low=low, high=high),
            max(trips.high, 1),
            bound.is_uniform,
            lambda counter: self.compare(predicate, counter, bound),
            lambda counter: self.binary("add", inside(counter), step),
            body,
        )

    def digit_loop(self):
        """Takes a number apart until nothing is left."""
        start = self.pick("i32")
        opcode, operand = self.one_of(("lshr", 8), ("lshr", 11), ("udiv", 1000), ("sdiv", 300))
        self.loop(
            Value("i32", start.name, *full_range("i32")),
            4,
            start.is_uniform,
            lambda rest: self.compare("ne", rest, 0),
            lambda rest: self.binary(opcode, rest, operand),
            self.keep,
        )
