"""Random kernels that are defined in all of their launches, and tempt an optimizer to assume too much."""

import math
import re
from dataclasses import replace

import llvmlite.binding as llvm

from .generator.accesses import CELL_BYTES, CELLS, GROUPS, INPUT_BYTES, Accesses
from .generator.builder import Value, constant, full_range
from .generator.control import MOST_TURNS

LAYOUT = (
    "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48"
    "-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
    "-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
)
LAUNCHES = 5
EDGES = [2**bits + step for bits in (15, 16, 21, 23, 24, 30, 31, 32, 40, 63) for step in (-100, -1, 0, 1)]
MOST_GROUPS = 2**24 + 9


def random_kernel(seed):
    """A module for gfx1100, and its launch. Only the launches under `also` have large arguments."""
    return Kernel(seed).write()


def optimized_by_llvm(text):
    """The module after LLVM's -O3, which is how a compiler hands over a real kernel."""
    llvm.initialize_all_targets()
    module = llvm.parse_assembly(text, llvm.create_context())
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        cpu="gfx1100", opt=3, codemodel="default"
    )
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return str(module)


class Kernel(Accesses):
    def __init__(self, seed):
        super().__init__(seed)
        self.name = f"random_{seed}"
        self.shape = self.one_of(
            [64, 1, 1], [64, 1, 1], [128, 1, 1], [16, 4, 1], [8, 4, 2], [48, 1, 1], [32, 3, 1]
        )
        self.items = math.prod(self.shape)
        self.is_interleaved = self.chance(0.5)
        self.has_huge_grid = self.chance(0.35)
        self.cooperates = self.chance(0.35)
        self.has_aliases = self.chance(0.6)
        self.statements_left = self.one_of(3, 6, 10, 16)
        self.arguments, self.parameters, self.buffers, self.scalars = {}, [], [], []
        self.declare_buffers()
        self.declare_scalars()

    def declare_buffers(self):
        is_flat, output_bytes = self.chance(0.2), GROUPS * self.items * CELLS * CELL_BYTES
        for name, element, size, fill in [
            ("out", "u32", output_bytes, "bits"),
            ("other", "u32", output_bytes, "bits"),
            ("far", "u32", INPUT_BYTES, "bits"),
            ("results", "f32", output_bytes, "zero"),
            ("counters", "u32", 256, "zero"),
            ("a", "u32", INPUT_BYTES, "bits"),
            ("b", "i32", INPUT_BYTES, self.one_of([0, 100], [-20, 300], [0, 2**25], "bits")),
            ("floats", "f32", INPUT_BYTES, self.one_of("normal", [-300, 300])),
            ("halves", "f16", INPUT_BYTES, "normal"),
        ]:
            pointer = self.arguments[name] = Value("ptr" if is_flat else "ptr addrspace(1)", f"%{name}")
            promises = self.flag("noalias", not (self.has_aliases and name in ("out", "other")))
            promises += self.flag("readonly", name not in ("out", "other", "results", "counters"))
            self.parameters.append(f"{pointer.type}{promises} {pointer.name}")
            self.buffers.append({"buffer": element, "count": size * 8 // int(element[1:]), "fill": fill})

    def scalar(self, name, type_, values):
        """An argument with a value for each launch."""
        bounds = (min(values), max(values)) if type_[0] == "i" else ()
        self.arguments[name] = Value(type_, f"%{name}", *bounds, is_uniform=True)
        self.parameters.append(f"{type_}{self.flag('noundef', True)} %{name}")
        self.scalars.append(("f32" if type_ == "float" else type_, values))
        return self.arguments[name]

    def small_then(self, small, others):
        """The first launch gets a small value, and each other one may."""
        return [
            small() if launch == 0 or self.chance(0.5) else self.one_of(*others) for launch in range(LAUNCHES)
        ]

    def declare_scalars(self):
        def up_to(most, least=0):
            return lambda: self.random.randint(least, most)

        for name, type_ in (("x", "i32"), ("y", "i32"), ("z", "i64")):
            signs = self.one_of([1], [1, 1, -1])
            edges = [constant(type_, sign * edge).low for edge in [0, 1, 7, *EDGES] for sign in signs]
            edges = [edge for edge in edges if edge >= 0 or -1 in signs]
            self.pool.append(
                self.scalar(name, type_, self.small_then(up_to(self.one_of(20, 3000), 1), edges))
            )
        self.pool.append(self.scalar("k", "i32", self.small_then(up_to(7, 2), [0, 1, 9])))
        self.pool.append(self.scalar("n", "i32", self.small_then(up_to(300, 30), [0, 1, INPUT_BYTES // 8])))
        self.scalar("scale", "float", self.small_then(lambda: 0.75, [-3.0, 0.0, 2.0**100, 2.0**-130]))

        type_ = self.one_of("i32", "i64")
        far = [2**28 - 50, 2**29 - 50, 2**30 - 50, 2**31 - 5000, -50, -(2**29) - 50, -(2**31)]
        far += [2**31 - 50, 2**32 - 50, -(2**33)] if type_ == "i64" else []
        self.origins = [0, *self.small_then(up_to(100), far)[1:]]
        self.scalar("origin", type_, self.origins)
        huge = [2**16 - 2, 2**18 - 1, 2**24 // self.items - 1, 2**24 - 2, MOST_GROUPS - GROUPS]
        self.first_groups = self.small_then(lambda: 0, huge if self.has_huge_grid else [0])
        if self.has_huge_grid:
            self.scalar("first_group", "i32", self.first_groups)

    def identifier(self, name, most, is_uniform):
        promise = self.flag(f"range(i32 0, {most + 1})", not is_uniform)
        value = self.emit("i32", f"call{promise} i32 @llvm.amdgcn.{name}()", (0, most))
        self.pool.append(replace(value, is_uniform=is_uniform))
        return self.pool[-1]

    def find_place(self):
        """Numbers the work-items that have cells, and sends home the rest of a huge grid."""
        group = self.identifier("workgroup.id.x", max(self.first_groups) + GROUPS - 1, True)
        self.local, stride = self.identifier("workitem.id.x", self.shape[0] - 1, False), self.shape[0]
        for axis, size in zip("yz", self.shape[1:], strict=True):
            if size > 1:
                scaled = self.binary("mul", self.identifier(f"workitem.id.{axis}", size - 1, False), stride)
                self.local, stride = self.binary("add", self.local, scaled), stride * size
        type_ = self.one_of("i32", "i32", "i64")
        start = self.binary("mul", self.resize(group, type_), self.items)
        self.pool.append(self.binary("add", start, self.resize(self.local, type_)))
        if self.has_huge_grid:
            group = self.binary("sub", group, self.arguments["first_group"])
            self.do(f"br {self.compare('ult', group, GROUPS)}, label %work, label %exit")
            self.begin("work")
        self.item = self.binary(
            "add", self.binary("mul", group.within(0, GROUPS - 1), self.items), self.local
        )

    def arithmetic(self):
        for _ in range(self.one_of(0, 1, 2)):
            self.pool.append(self.integer())
        self.keep(self.integer(self.pool[-1]))

    def assumption(self):
        value = self.pick()
        predicate, bound = self.one_of(("sge", value.low), ("sle", value.high))
        if (value.low, value.high) != full_range(value.type):
            self.do(f"call void @llvm.assume({self.compare(predicate, value, bound)})")
        self.keep(self.integer(value))

    def statements(self, count):
        for _ in range(count):
            self.statements_left -= 1
            weights = {self.arithmetic: 5, self.plain_load: 2, self.plain_store: 2}
            if self.statements_left > 0:
                weights |= {self.guard: 5, self.switch: 1, self.leave_early: 1, self.guarded_division: 1}
                weights |= {
                    self.guarded_load: 3,
                    self.neighbouring_loads: 2,
                    self.far_load: 2,
                    self.detour: 1,
                }
                weights |= {self.chosen_pointer: 1, self.store_between_loads: 2, self.atomic_add: 0.3}
                weights |= {self.vectors: 1, self.floats: 2, self.assumption: 1}
                if self.turns * 4 <= MOST_TURNS:
                    weights |= {self.counted_loop: 5, self.digit_loop: 0.5, self.pointer_loop: 1.5}
                if self.cooperates and self.is_converged:
                    weights |= {self.exchange: 8, self.butterfly: 2 * (self.items % 32 == 0)}
            self.random.choices(list(weights), list(weights.values()))[0]()

    def write(self):
        self.totals = {"i32": constant("i32", 1), "i64": constant("i64", 2), "float": Value("float", "0.0")}
        self.find_place()
        self.exits.append(("exit", [], self.cooperates))
        if not self.cooperates and self.chance(0.5):
            self.do(f"br {self.compare('slt', self.item, self.arguments['n'])}, label %main, label %exit")
            self.begin("main")
        while self.statements_left > 0:
            self.statements(1)
        self.store(self.totals["i64"], cell := self.cell("out", None, 0))
        self.store(self.totals["i32"], self.offset(cell, "i32", 2))
        self.store(self.totals["float"], self.cell("results", "float", 0))
        self.do("br label %exit")
        self.begin("exit")
        self.do("ret void")
        return self.module(), self.launch()

    def module(self):
        body, sizes = "\n".join(self.lines), ", ".join(f"i32 {size}" for size in self.shape)
        has_fixed_size = self.chance(0.7)
        limits = f"{self.items},{self.items}" if has_fixed_size else "1,1024"
        return "\n".join(
            [
                f'target datalayout = "{LAYOUT}"',
                'target triple = "amdgcn-amd-amdhsa"',
                f"@tile = internal addrspace(3) global [{self.items} x i32] undef, align 16"
                * ("@tile" in body),
                f"define amdgpu_kernel void @{self.name}({', '.join(self.parameters)}) #0"
                + " !reqd_work_group_size !0" * has_fixed_size
                + " {",
                body,
                "}",
                *declarations(body),
                f'attributes #0 = {{ "amdgpu-flat-work-group-size"="{limits}" "target-cpu"="gfx1100" }}',
                f"!0 = !{{{sizes}}}\n",
            ]
        )

    def launch(self):
        others = []
        for number in range(1, LAUNCHES):
            first = self.first_groups[number]
            others.append(
                {
                    "grid": [first + GROUPS, 1, 1],
                    "groups": list(range(first, first + GROUPS)),
                    "scalars": [values[number] for _, values in self.scalars],
                    "aliases": [[1, 0]] if self.has_aliases and number % 2 else [],
                    "windows": [[2, 4 * self.origins[number]]],
                }
            )
        scalars = [{"scalar": type_, "value": values[0]} for type_, values in self.scalars]
        sizes = {"grid": [GROUPS, 1, 1], "block": self.shape, "shared_bytes": 0}
        return {"name": self.name, **sizes, "args": self.buffers + scalars, "also": others}


def declarations(body):
    calls = re.findall(r"(\w+) (@llvm\.[\w.]+)\((.*)\)", body)
    return sorted(
        {
            f"declare {type_} {name}({re.sub(r' [^ ,]+(?=,|$)', '', operands)})"
            for type_, name, operands in calls
        }
    )
