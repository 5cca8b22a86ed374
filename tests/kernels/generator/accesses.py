"""Random loads and stores that stay in their buffers. A work-item writes only to cells of its own."""

from .builder import Value, constant
from .control import Control

INPUT_BYTES = 16384
CELLS, CELL_BYTES = 4, 16  # what a work-item has of each output
GROUPS = 4  # that have cells
TILE = "ptr addrspace(3)"
SIZES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "half": 2, "float": 4}
ELEMENTS = ("i32", "i32", "i32", "i8", "i8", "i16", "i64")


class Accesses(Control):
    """A subclass sets `arguments`, `is_interleaved`, the count `items`, and the ids `local` and `item`."""

    def load(self, type_, pointer, align=None):
        return self.emit(type_, f"load {type_}, {pointer}, align {align or SIZES[type_]}")

    def store(self, value, pointer, align=None):
        self.do(f"store {value}, {pointer}, align {align or SIZES[value.type]}")

    def index(self, low, high):
        """Often a sum of multiples, as a tensor's is."""
        value = self.pick(self.one_of("i32", "i32", "i64"))
        if low < 0 and self.chance(0.3):
            shift = min(-low, self.one_of(1, 5, 40, 1000))
            return self.binary("sub", self.bounded(value, 0, high), shift)
        if self.chance(0.5):
            row = self.binary("mul", self.bounded(value, low // 64, high // 64), self.one_of(2, 3, 4, 17, 32))
            return self.binary("add", row, self.bounded(self.pick(value.type), low // 2, high // 2))
        return self.bounded(value, low, high)

    def source(self, type_, margin=0):
        """A pointer to input, with `margin` more elements on either side."""
        base = self.arguments[{"float": "floats", "half": "halves"}.get(type_) or self.one_of("a", "b")]
        count = INPUT_BYTES // SIZES[type_]
        if margin or self.chance(0.4):
            reach = count // 2 - 1 - margin
            index = self.index(-reach, reach)
            if self.chance(0.5):
                return self.offset(self.offset(base, type_, count // 2), type_, index)
            is_inside = index.low >= 0
            return self.offset(self.offset(base, type_, index, is_inside), type_, count // 2, is_inside)
        return self.offset(base, type_, self.index(0, count - 1))

    def cell(self, name, type_="i32", number=None):
        """A place in one of this work-item's cells."""
        number = self.bounded(self.pick("i32"), 0, CELLS - 1) if number is None else constant("i32", number)
        if self.is_interleaved:
            index = self.binary("add", self.binary("mul", number, GROUPS * self.items), self.item)
        else:
            index = self.binary("add", self.binary("mul", self.item, CELLS), number)
        pointer = self.offset(self.arguments[name], f"[{CELL_BYTES} x i8]", index)
        return (
            self.offset(pointer, type_, self.random.randrange(CELL_BYTES // SIZES[type_]))
            if type_
            else pointer
        )

    def plain_load(self):
        type_ = self.one_of(*ELEMENTS)
        self.keep(self.load(type_, self.source(type_)))

    def neighbouring_loads(self):
        type_ = self.one_of(*ELEMENTS, "float", "half")
        pointer, first = self.source(type_, margin=12), self.one_of(0, 0, -1, -4)
        steps = [first + step for step in range(self.one_of(2, 3, 4, 4, 8)) if self.chance(0.9)]
        if self.chance(0.3):
            self.random.shuffle(steps)
        for step in steps:

            def read(step=step):
                self.keep(self.load(type_, self.offset(pointer, type_, step)))

            if self.chance(0.15):
                self.when(self.comparison()[0], read)
            else:
                read()

    def guarded_load(self):
        """Of an index that is far outside the buffer for some work-items, like a padded tensor's."""
        type_, index = self.one_of(*ELEMENTS), self.pick(self.one_of("i32", "i32", "i64"))
        limit = self.one_of(self.arguments["n"], constant("i32", self.one_of(50, 1000, INPUT_BYTES // 8)))
        limit, base = self.resize(limit, index.type), self.arguments[self.one_of("a", "b")]
        index = self.binary("sub", index, self.one_of(0, 1, 3))
        if self.chance(0.5):
            condition = self.compare("ult", index, limit)
        else:
            tests = self.compare("sgt", index, -1), self.compare("slt", index, limit)
            condition = self.emit("i1", f"and {tests[0]}, {tests[1].name}")
        inside, (label, end) = index.within(0, limit.high - 1), (self.fresh("then"), self.fresh("join"))
        early = self.chance(0.5) and self.offset(base, type_, inside)
        before = self.block
        self.do(f"br {condition}, label %{label}, label %{end}")
        self.begin(label)
        loaded = self.load(type_, early or self.offset(base, type_, inside))
        self.do(f"br label %{end}")
        self.begin(end)
        self.keep(self.phi([(before, constant(type_, self.one_of(0, 0, -1, 7))), (label, loaded)]))

    def far_load(self):
        """From a buffer in which the index is beyond 2^32 bytes, or negative, in some launches."""
        origin = self.arguments["origin"]
        index = self.binary("add", origin, self.resize(self.index(0, INPUT_BYTES // 4 - 1), origin.type))
        self.keep(self.load("i32", self.offset(self.arguments["far"], "i32", index)))

    def detour(self):
        """Two large offsets that cancel."""
        away = self.pick("i64")
        back = self.binary("sub", self.resize(self.index(0, INPUT_BYTES - 1), "i64"), away)
        pointer = self.offset(self.arguments["a"], "i8", away, is_inside=False)
        self.keep(self.load("i8", self.offset(pointer, "i8", back, is_inside=False)))

    def chosen_pointer(self):
        type_, condition = self.one_of(*ELEMENTS), self.comparison()[0]
        first, second = self.source(type_), self.one_of(self.source, lambda t: self.cell("out", t))(type_)
        if self.chance(0.4):
            pointer = self.select(condition, first, second)
        else:
            before, label, end = self.block, self.fresh("then"), self.fresh("join")
            self.do(f"br {condition}, label %{label}, label %{end}")
            self.begin(label)
            self.store(self.pick(type_), self.cell("other", type_))
            self.do(f"br label %{end}")
            self.begin(end)
            pointer = self.phi([(before, first), (label, second)])
        self.keep(self.load(type_, pointer))

    def pointer_loop(self):
        type_, step, trips = self.one_of(*ELEMENTS), self.one_of(1, 1, 2, 5, -1, -3), self.trip_count("i32")
        start = self.source(type_, margin=100)
        end = self.offset(start, type_, self.binary("mul", trips, step))
        predicate = self.one_of("ne", "ult" if step > 0 else "ugt")
        self.loop(
            start,
            max(trips.high, 1),
            trips.is_uniform,
            lambda pointer: self.emit("i1", f"icmp {predicate} {pointer}, {end.name}"),
            lambda pointer: self.offset(pointer, type_, step),
            lambda pointer: self.keep(self.load(type_, pointer)),
        )

    def plain_store(self):
        type_ = self.one_of(*ELEMENTS)
        value, pointer = self.pick(type_), self.cell(self.one_of("out", "other"), type_)
        if self.chance(0.5):
            self.when(self.comparison()[0], lambda: self.store(value, pointer))
        else:
            self.store(value, pointer)

    def store_between_loads(self):
        type_, number = self.one_of("i32", "i32", "i16", "i8"), self.random.randrange(1, CELLS)
        names = self.one_of(("out", "other"), ("other", "out"), ("out", "out"))
        read, written = (self.cell(name, None, number) for name in names)
        for step in self.one_of((0, 0), (0, 1), (1, 0, 2, 3)):
            self.keep(self.load(type_, self.offset(read, type_, step)))
            self.store(self.pick(type_), self.offset(written, type_, self.one_of(0, 1, step)))

    def vectors(self):
        element, count = self.one_of(
            ("i32", 4), ("i32", 2), ("i16", 2), ("i16", 4), ("i8", 4), ("half", 2), ("float", 4)
        )
        type_, is_integer = f"<{count} x {element}>", element[0] == "i"
        a, b = (self.load(type_, self.source(element, margin=4), SIZES[element]) for _ in range(2))
        if is_integer:
            b = self.emit(
                type_, f"insertelement {b}, {self.pick(element)}, i32 {self.random.randrange(count)}"
            )
        mask = ", ".join(f"i32 {self.random.randrange(2 * count)}" for _ in range(count))
        b = self.emit(type_, f"shufflevector {a}, {b}, <{count} x i32> <{mask}>")
        opcode = self.one_of("add", "mul", "xor", "sub") if is_integer else self.one_of("fadd", "fmul")
        result = self.emit(type_, f"{opcode} {a}, {b.name}")
        if is_integer:
            opcode = self.one_of("lshr", "ashr", "udiv", "srem", "and")
            result = self.emit(type_, f"{opcode} {result}, splat ({element} {self.one_of(3, 5, 7)})")
            if self.chance(0.5):
                self.store(result, self.cell("out", None), SIZES[element])
        for position in (constant("i32", count - 1), self.bounded(self.pick("i32"), 0, count - 1)):
            self.keep(self.emit(element, f"extractelement {result}, {position}"))

    def floats(self):
        value = self.load("float", self.source("float")) if self.chance(0.7) else self.arguments["scale"]
        for _ in range(self.one_of(1, 2, 3)):
            value = self.real(value)
        if self.chance(0.4):
            self.keep(self.truncated(value))
        # A store of its own, as a large total would hide a small error.
        self.store(value, self.cell("results", "float", self.random.randrange(1, CELLS)))

    def atomic_add(self):
        pointer = self.offset(self.arguments["counters"], "i32", self.bounded(self.pick("i32"), 0, 63))
        self.emit("i32", f'atomicrmw add {pointer}, {self.pick("i32")} syncscope("agent") monotonic, align 4')

    def barrier(self):
        self.do('fence syncscope("workgroup") release')
        self.do("call void @llvm.amdgcn.s.barrier()")
        self.do('fence syncscope("workgroup") acquire')

    def exchange(self):
        """Through LDS. The first barrier lets the last exchange finish."""
        type_, tile = self.one_of("i32", "i32", "i16", "i8"), Value(TILE, "@tile")
        self.barrier()
        self.store(self.pick(type_), self.offset(tile, type_, self.local))
        self.barrier()
        pointer = self.offset(tile, type_, self.bounded(self.pick("i32"), 0, self.items - 2))
        for step in range(self.one_of(1, 2)):
            self.keep(self.load(type_, self.offset(pointer, type_, step)))

    def butterfly(self):
        value = self.pick("i32")
        lane = self.call("i32", "amdgcn.mbcnt.lo", "i32 -1", "i32 0", bounds=(0, 32))
        lane = self.call("i32", "amdgcn.mbcnt.hi", "i32 -1", lane, bounds=(0, 63))
        for distance in self.one_of((1,), (2, 1), (16, 8, 4, 2, 1)):
            address = self.binary("shl", self.binary("xor", lane, distance), 2)
            value = self.binary("add", value, self.call("i32", "amdgcn.ds.bpermute", address, value))
        self.keep(value)
