"""Random arithmetic on the values at hand."""

from .builder import Builder, Value, constant, full_range

INTEGERS = ("i32", "i32", "i32", "i32", "i64", "i64", "i16", "i8")
SMALL = (1, 2, 3, 4, 5, 7, 8, 9, 10, 12, 16, 24, 31, 32, 49, 60, 64, 100, 127)
LARGE = (255, 256, 641, 1000, 4096, 65535, 65537, 2**21, 2**23, 2**24 - 1, 2**24, 2**31 - 1, 2**32, 10**12)


class Expressions(Builder):
    def __init__(self, seed):
        super().__init__(seed)
        self.pool = []  # integers that may be used here, the latest last
        self.totals = {}  # by type: variables that every result flows into, and that are stored at the end
        self.recipes = []  # operations so far, which are tried again where less is known

    def number(self, type_):
        """A positive constant."""
        most = full_range(type_)[1]
        return (
            self.one_of(*SMALL) if self.chance(0.6) else self.one_of(*(n for n in SMALL + LARGE if n <= most))
        )

    def pick(self, type_=None, is_uniform=False):
        values = [value for value in self.pool if value.is_uniform or not is_uniform]
        value = self.one_of(*(values[-4:] if self.chance(0.55) else values))
        if not is_uniform and self.chance(0.08):
            value = self.totals[self.one_of("i32", "i64")]
        return self.resize(value, type_ or value.type, self.chance(0.6))

    def bounded(self, value, low, high):
        """Something made from `value` that is in the range, which must include 0 and 1."""
        if low <= value.low and value.high <= high:
            return value
        high = min(high, full_range(value.type)[1] - 1)
        match self.one_of("and", "and", "urem", "clamp", "lshr", "srem" if low < 0 else "umin"):
            case "and":
                return self.binary("and", value, (1 << (high + 1).bit_length() - 1) - 1)
            case "urem":
                return self.binary("urem", value, self.random.randint(high // 2 + 1, high + 1))
            case "srem":
                return self.binary("srem", value, min(high, -low) + 1)
            case "lshr":
                return self.binary("lshr", value, value.width - (high + 1).bit_length() + 1)
            case "umin":
                return self.extreme("umin", value, high)
        return self.extreme("smin", self.extreme("smax", value, max(low, full_range(value.type)[0])), high)

    def divisor(self, type_):
        if self.chance(0.55):
            return constant(type_, self.number(type_))
        value = self.pick(type_, is_uniform=self.chance(0.7))
        if value.low > 0:
            return value
        if self.chance(0.5):
            return self.extreme("smax", value, 1)
        return self.binary("add", self.bounded(value, 0, self.number(type_)), 1)

    def operation(self, a):
        """An opcode and a second operand that are safe with any first one."""
        match self.one_of("arithmetic", "arithmetic", "bits", "shift", "division"):
            case "arithmetic":
                other = constant(a.type, self.number(a.type) * self.one_of(1, 1, -1))
                return self.one_of("add", "sub", "mul"), other if self.chance(0.4) else self.pick(a.type)
            case "bits":
                other = constant(a.type, self.number(a.type)) if self.chance(0.6) else self.pick(a.type)
                return self.one_of("and", "and", "or", "xor"), other
            case "shift":
                amount = constant(a.type, self.random.randrange(1, self.one_of(5, a.width)))
                if self.chance(0.25):
                    amount = self.bounded(self.pick(a.type), 0, a.width - 1)
                return self.one_of("shl", "lshr", "ashr"), amount
        return self.one_of("udiv", "urem", "sdiv", "srem"), self.divisor(a.type)

    def integer(self, a=None):
        a = a or self.pick(self.one_of(None, self.one_of(*INTEGERS)))
        if self.chance(0.75):
            opcode, b = self.operation(a)
            self.recipes.append((opcode, a, b))
            return self.binary(opcode, a, b)
        return self.one_of(
            self.library_call, self.choice, self.coordinates, self.short_product, self.wide_shift
        )(a)

    def library_call(self, a):
        b = self.pick(a.type)
        if self.chance(0.5):
            return self.extreme(self.one_of("smin", "smax", "umin", "umax"), a, b)
        name, *operands = self.one_of(
            *[(name, a, b) for name in ("uadd.sat", "usub.sat", "sadd.sat", "ssub.sat")],
            *[(name, a, b, self.pick(a.type)) for name in ("fshl", "fshr")],
            *[(name, a, "i1 false") for name in ("abs", "ctlz")],
            *[(name, a) for name in ("ctpop", "bitreverse")],
        )
        return self.call(a.type, f"{name}.{a.type}", *operands)

    def choice(self, a):
        return self.select(self.comparison()[0], a, self.pick(a.type))

    def coordinates(self, a):
        """Splits an index into a row and a column, and joins them with another stride."""
        sign, size = self.one_of("u", "s"), self.divisor(a.type)
        row, column = self.binary(f"{sign}div", a, size), self.binary(f"{sign}rem", a, size)
        return self.binary(
            "add", self.binary("mul", row, size if self.chance(0.3) else self.number(a.type)), column
        )

    def short_product(self, a):
        """Of factors that just fit in 24 bits, or just do not."""
        type_ = self.one_of("i32", "i32", "i64")
        factors = []
        for value in (self.resize(a, type_), self.pick(type_)):
            top = 2 ** self.one_of(8, 16, 23, 23, 24, 24, 25) - self.one_of(1, 1, 0)
            factors.append(self.bounded(value, self.one_of(0, -top), top))
        return self.binary("mul", *factors)

    def wide_shift(self, a):
        """A shift that is poison where it is not chosen."""
        amount = self.bounded(self.pick(a.type), 0, 2 * a.width - 1)
        shifted = self.emit(a.type, f"{self.one_of('shl', 'lshr', 'ashr')} {a}, {amount.name}")
        return self.select(self.compare("ult", amount, a.width), shifted, constant(a.type, 0))

    def comparison(self, is_uniform=False):
        """The condition, and its two sides with the predicate between them."""
        a = self.pick(is_uniform=is_uniform)
        predicate = self.one_of("slt", "slt", "ult", "ult", "sgt", "ugt", "sle", "uge", "ne")
        if self.chance(0.15):
            a, predicate = self.binary("and", a, self.one_of(1, 3, 4)), self.one_of("eq", "ne")
        if self.chance(0.3):
            b = self.pick(a.type, is_uniform)
        elif self.chance(0.5) and a.high - a.low < 2**16:
            b = constant(a.type, self.random.randint(a.low, a.high))
        else:
            b = constant(a.type, self.one_of(0, -1, self.number(a.type), self.number(a.type)))
        return self.compare(predicate, a, b), a, predicate, b

    def float_constant(self):
        return Value(
            "float", self.one_of("0.5", "2.0", "-1.5", "3.0", "0.125", "255.0", "-0.0", "1.0", "0.0")
        )

    def real(self, x):
        """A float made from `x`. Its bits never become an integer, as a NaN's are not specified."""
        y = self.float_constant()
        if self.chance(0.6):
            y = self.emit("float", f"{self.one_of('sitofp', 'uitofp')} {self.pick()} to float")
        match self.one_of("binary", "binary", "binary", "half", "fma", "unary", "choice"):
            case "binary":
                return self.emit("float", f"{self.one_of('fadd', 'fsub', 'fmul', 'fdiv')} {x}, {y.name}")
            case "half":
                a, b = (self.emit("half", f"fptrunc {each} to half") for each in (x, y))
                result = self.emit("half", f"{self.one_of('fadd', 'fmul')} {a}, {b.name}")
                return self.emit("float", f"fpext {result} to float")
            case "fma":
                return self.call("float", "fma.f32", x, self.float_constant(), y)
            case "unary":
                return self.call("float", self.one_of("fabs.f32", "floor.f32", "trunc.f32", "rint.f32"), x)
        return self.select(
            self.emit("i1", f"fcmp {self.one_of('olt', 'ogt', 'ule', 'une')} {x}, {y.name}"), x, y
        )

    def truncated(self, x):
        """An integer from a float, which is poison where it is not chosen."""
        fits = self.emit("i1", f"fcmp olt {self.call('float', 'fabs.f32', x)}, 30000.0")
        type_ = self.one_of("i16", "i32", "i64")
        return self.select(
            fits, self.emit(type_, f"fptosi {x} to {type_}", (-30000, 30000)), constant(type_, 1)
        )

    def keep(self, value):
        """Makes the value count in the kernel's output."""
        if value.type == "half":
            value = self.emit("float", f"fpext {value} to float")
        if value.type == "float":
            self.totals["float"] = self.emit("float", f"fadd {self.totals['float']}, {value.name}")
            return
        self.pool.append(value)
        type_ = "i64" if value.type == "i64" else "i32"
        total = self.binary("mul", self.totals[type_], 33) if self.chance(0.3) else self.totals[type_]
        self.totals[type_] = self.binary(
            self.one_of("add", "xor"), total, self.resize(value, type_, self.chance(0.5))
        )
