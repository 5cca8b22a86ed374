"""Runs the work-items of some workgroups in lockstep. Those that part at a branch meet again at once."""

import math
import re
from functools import cache

import numpy as np

from . import intrinsics
from .accesses import ACCESSES
from .arithmetic import DIVISIONS, INSTRUCTIONS, undefined_division
from .flow import schedule_of, used_in_other_blocks
from .layout import place_own_memory
from .memory import Memory
from .syntax import Instruction
from .values import (
    FLOATS,
    I32,
    UndefinedBehaviour,
    Unsupported,
    choose,
    join,
    make,
    round_up,
)
from .waves import Waves

IGNORED = ("fence", "lifetime.", "experimental.noalias.scope.decl", "amdgcn.sched.", "amdgcn.wave.barrier")
IGNORED += ("amdgcn.s.waitcnt", "amdgcn.s.setprio", "amdgcn.s.barrier.signal", "donothing", "sideeffect")
IDLE = -1  # in place of a block's number


@cache
def intrinsic_name(callee):
    """Without `llvm.` and the types: `amdgcn.mul.u24` for `llvm.amdgcn.mul.u24.i32`."""
    name = callee.removeprefix("llvm.")
    while name not in intrinsics.INTRINSICS and (suffix := re.search(r"\.(v\d+)?(i|b?f|p)\d+$", name)):
        name = name[: suffix.start()]
    return name


class Machine:
    def __init__(self, kernel, launch, groups, *, target, seed, rcp_lean, step_limit):
        self.kernel, self.launch, self.target = kernel, launch, target
        self.rcp_lean, self.step_limit = rcp_lean, step_limit
        is_wave64 = target.startswith("gfx9") or "+wavefrontsize64" in kernel.attributes.get(
            "target-features", ""
        )
        self.wave_size = 64 if is_wave64 else 32
        if any(key.startswith("denormal") and "ieee" not in mode for key, mode in kernel.attributes.items()):
            raise Unsupported("a mode that flushes subnormals")

        items = math.prod(launch["block"])
        rows_a_group = round_up(items, self.wave_size)
        self.group_of_row, item = np.divmod(np.arange(len(groups) * rows_a_group), rows_a_group)
        self.next_block = np.where(item < items, 0, IDLE)
        self.last_block = self.next_block.copy()
        self.activate(item < items)
        self.has_missed_barrier = np.zeros(len(item) // self.wave_size, bool)
        self.given = {}  # by the intrinsic that asks for it
        for kind, numbers, shape in (
            ("workitem", item % items, launch["block"]),
            ("workgroup", np.array(groups)[self.group_of_row], launch["grid"]),
        ):
            for axis, ids in zip("xyz", np.unravel_index(numbers, shape, order="F"), strict=True):
                self.given[f"amdgcn.{kind}.id.{axis}"] = make(I32, ids[:, None])

        # What undef, frozen poison and unwritten LDS hold.
        self.junk = int.from_bytes(np.random.default_rng(seed).bytes(8))
        self.values, self.constants, self.steps = {}, {}, 0
        self.blocks = list(kernel.blocks.values())
        self.numbers = {label: number for number, label in enumerate(kernel.blocks)}
        self.visits = [0.0] * len(self.blocks)
        self.used_elsewhere = used_in_other_blocks(self.blocks)
        self.memory = Memory(self.group_of_row)

    def uniform(self, type_, number, poison=False):
        bits = np.full((len(self.active), type_.count), number, object if type_.width > 64 else np.uint64)
        return make(type_, bits, poison)

    def run(self, arguments):
        """`arguments` has the bits of each one. Their buffers must be in `memory` already."""
        place_own_memory(self)
        self.memory.seal()
        for parameter, bits in zip(self.kernel.parameters, arguments, strict=True):
            self.values[parameter.name] = self.promised(parameter, self.uniform(parameter.type, bits), [])
        with np.errstate(all="ignore"):
            self.run_steps(schedule_of(self.blocks, self.numbers))

    def activate(self, active):
        self.active, self.rows = active, np.flatnonzero(active)

    def run_steps(self, steps):
        for step in steps:
            if isinstance(step, tuple):
                while np.isin(self.next_block, step[0], kind="table").any():
                    self.run_steps(step[1])
            elif (active := self.next_block == step).any():
                self.activate(active)
                self.run_block(step)

    def run_block(self, number):
        block = self.blocks[number]
        self.steps += len(block)
        self.visits[number] += self.active.reshape(-1, self.wave_size).any(axis=1).mean()
        if self.steps > self.step_limit:
            raise UndefinedBehaviour(f"the kernel has not ended after {self.step_limit} instructions")
        phis = [(phi, self.incoming(phi)) for phi in block if phi.opcode == "phi"]
        for phi, value in phis:
            self.define(phi.name, value)
        for instruction in block[len(phis) :]:
            try:
                result = self.execute(instruction)
            except (UndefinedBehaviour, Unsupported) as error:
                raise type(error)(f"{error}: {instruction.text}") from None
            if instruction.name:
                self.define(instruction.name, result)
            if not len(self.rows):
                return
        self.last_block[self.rows] = number

    def define(self, name, value):
        # Work-items that have left a loop keep the value from their own last turn.
        if name in self.used_elsewhere and name in self.values and len(self.rows) < len(self.active):
            value = choose(self.active[:, None], value, self.values[name])
        self.values[name] = value

    def incoming(self, phi):
        result = None
        for operand, label in zip(phi.operands, phi.labels, strict=True):
            if (came := self.active & (self.last_block == self.numbers[label])).any():
                value = self.value_of(operand)
                result = value if result is None else choose(came[:, None], value, result)
        return self.promised(phi, result, [])

    def value_of(self, operand):
        type_, source = operand.type, operand.source
        if isinstance(source, str) and source[0] in "%@":
            return self.values[source]
        if operand not in self.constants:
            if isinstance(source, Instruction):
                value = self.execute(source)
            elif isinstance(source, list):
                value = join(type_, [self.value_of(element) for element in source])
            else:
                value = self.uniform(
                    type_, self.junk if isinstance(source, str) else source, source == "poison"
                )
            self.constants[operand] = value
        return self.constants[operand]

    def forbid(self, where, message):
        if where.any() and (rows := np.flatnonzero(where.any(axis=1) & self.active)).size:
            item, group = (
                tuple(int(self.given[f"amdgcn.{kind}.id.{axis}"].bits[rows[0], 0]) for axis in "xyz")
                for kind in ("workitem", "workgroup")
            )
            raise UndefinedBehaviour(f"{message}, in work-item {item} of workgroup {group}")

    def execute(self, instruction):
        opcode = instruction.opcode
        name = intrinsic_name(instruction.subject) if opcode == "call" else opcode
        if name.startswith(IGNORED):
            return None
        operands = [] if name == "alloca" else instruction.operands[: 1 if name == "annotation" else None]
        operands = [self.value_of(operand) for operand in operands]
        if opcode in DIVISIONS:
            self.forbid(undefined_division(instruction, *operands), "the division is undefined")
        if opcode in INSTRUCTIONS:
            result = INSTRUCTIONS[opcode](instruction, *operands)
        elif name in ACCESSES:
            result = ACCESSES[name](self, instruction, *operands)
        elif opcode == "call":
            result = self.call(name, instruction.type, operands)
        elif opcode == "freeze":
            result = make(operands[0].type, np.where(operands[0].poison, self.junk, operands[0].bits))
        elif opcode == "alloca" and instruction in self.constants:
            result = self.constants[instruction]
        else:
            result = self.leave_block(instruction, operands)
        return result and self.promised(instruction, result, operands)

    def promised(self, instruction, result, operands):
        """The result, as poison where it breaks a range or a fast-math flag."""
        if instruction.ranges:
            top = (1 << result.type.width) - 1
            inside = [result.bits - (low & top) & top < high - low & top for low, high in instruction.ranges]
            result = result.poisoned(~np.any(inside, axis=0))
        for flag, is_excluded in (("nnan", np.isnan), ("ninf", np.isinf)):
            if flag in instruction.words or "fast" in instruction.words:
                for value in [result] if instruction.opcode == "select" else [result, *operands]:
                    if value.type.kind in FLOATS and value.type.count == result.type.count:
                        result = result.poisoned(is_excluded(value.floats))
        if "noundef" in instruction.words:
            self.forbid(result.poison, "a noundef value is poison")
        return result

    def leave_block(self, instruction, operands):
        targets = [self.numbers[label] for label in instruction.labels]
        if instruction.opcode == "unreachable":
            self.forbid(self.active[:, None], "this is reached")
        if instruction.opcode not in ("br", "switch", "ret"):
            raise Unsupported("an unknown instruction")
        if not operands:
            self.next_block[self.rows] = targets[0] if targets else IDLE
            return
        self.forbid(operands[0].poison, "the branch depends on poison")
        condition = operands[0].bits[self.rows, 0]
        if instruction.opcode == "br":
            self.next_block[self.rows] = np.where(condition, *targets)
            return
        self.next_block[self.rows] = targets[0]
        for case, target in zip(operands[1:], targets[1:], strict=True):
            self.next_block[self.rows[condition == case.bits[0, 0]]] = target

    def call(self, name, type_, operands):
        if name in intrinsics.INTRINSICS or name in ("fptosi.sat", "fptoui.sat"):
            return intrinsics.evaluate(name, type_, operands)
        if name in self.given:
            # The back end sets up the ids along x whatever the attributes say.
            attribute = name.replace("amdgcn", "amdgpu-no").replace(".", "-")
            if attribute in self.kernel.attributes and not name.endswith(".x"):
                raise UndefinedBehaviour(f"the kernel is marked {attribute}")
            return self.given[name]
        if name == "amdgcn.rcp":
            return intrinsics.reciprocal(operands[0], self.rcp_lean)
        if name == 'asm ""' and len(operands) <= 1:
            return operands[0] if operands else None
        if name == "assume":
            self.forbid(operands[0].poison | (operands[0].bits == 0), "the assumption is false")
        elif name in ("amdgcn.s.barrier", "amdgcn.s.barrier.wait"):
            self.barrier()
        elif name == "amdgcn.endpgm":
            self.next_block[self.rows] = IDLE
            self.activate(np.zeros_like(self.active))
        elif method := getattr(Waves, name.removeprefix("amdgcn.").replace(".", "_"), None):
            return method(Waves(self.wave_size, self.active), type_, *operands)
        else:
            raise Unsupported("an unknown function")
        return None

    def barrier(self):
        """A wave may stay away only if it ends without coming to another barrier."""
        has_come = self.active.reshape(-1, self.wave_size).any(axis=1)
        is_late = (has_come & self.has_missed_barrier).repeat(self.wave_size)
        self.forbid(is_late[:, None], "the waves of a workgroup wait at different barriers")
        groups = np.unique(self.group_of_row[self.rows])
        self.has_missed_barrier |= np.isin(self.group_of_row[:: self.wave_size], groups) & ~has_come
        self.memory.barriers_passed[groups] += 1
