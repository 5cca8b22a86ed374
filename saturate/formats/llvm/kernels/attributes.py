"""What attributes and metadata say about a kernel, and about the instructions that pass through it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.tree import KeywordArgument, LlvmKeyword, LlvmKeywords
from saturate.ir.kernel.skeleton import Lanes

FAST_MATH = frozenset({"contract", "nsz", "nnan", "ninf", "reassoc", "afn", "arcp"})
LARGEST_GROUP = 1024
MULTIPLE = '"saturate-multiple-of"'
"""An attribute of an integer parameter, since LLVM has none for that. Its value is a power of two."""
_TOUCH_MEMORY = {"load", "store", "atomicrmw", "cmpxchg", "fence", "alloca", "va_arg"}
_DIVISIONS = {"udiv", "sdiv", "urem", "srem"}
_SAME_IN_ALL_LANES = ("amdgcn.readfirstlane", "amdgcn.readlane", "amdgcn.ballot")
_BY_LANE = ("amdgcn.mbcnt", "amdgcn.interp")


class Behaviour(NamedTuple):
    """As the fields of an `Effect`."""

    is_pure: bool
    writes: bool
    lanes: Lanes


def attributes_of(module: tree.LlvmModule, keywords: LlvmKeywords) -> LlvmKeywords:
    """The keywords, with each group such as `#0` spelled out."""

    def entries() -> Iterator[LlvmKeyword]:
        for entry in keywords.entries:
            group = module.by_name.get(entry.name)
            yield from group.attributes.entries if isinstance(group, tree.AttributeGroup) else [entry]

    return LlvmKeywords(tuple(entries()))


def setting(module: tree.LlvmModule, function: tree.LlvmFunction, key: str) -> str:
    """The value of a string attribute such as `target-cpu`; empty without it."""
    return str(next(iter(attributes_of(module, function.attributes).arguments(f'"{key}"')), ""))


def metadata(module: tree.LlvmModule, attachments: LlvmKeywords, kind: str) -> tuple[KeywordArgument, ...]:
    """The contents of an attachment such as `!range`."""
    match attachments.arguments(kind):
        case [tree.MetadataName(name=name)]:
            match module.by_name[name]:
                case tree.MetadataDefinition(node=tree.MetadataNode(arguments=arguments)):
                    return arguments
        case [tree.MetadataNode(arguments=arguments)]:
            return arguments
    return ()


def group_size(module: tree.LlvmModule, function: tree.LlvmFunction) -> tuple[int, ...] | None:
    sizes = metadata(module, function.attachments, "!reqd_work_group_size")
    found = tuple(size.value for size in sizes if isinstance(size, tree.IntegerConstant) and size.value > 0)
    return found if len(found) == 3 else None


def flushes(module: tree.LlvmModule, function: tree.LlvmFunction) -> bool:
    """Whether subnormal f32 results become zero."""
    mode = setting(module, function, "denormal-fp-math-f32") or setting(module, function, "denormal-fp-math")
    match attributes_of(module, function.attributes).arguments("denormal_fpenv"):  # from LLVM 23 on
        case [*_, LlvmKeyword("float", (str(mode), *_))] | [str(mode), *_]:
            return mode == "preservesign"
    return mode.startswith("preserve-sign")


def id_range(module: tree.LlvmModule, function: tree.LlvmFunction, name: str) -> tuple[int, int] | None:
    """The range of `amdgcn.workitem.id.x` and the like, by the kernel's attributes."""
    axis = "xyz".index(name[-1])
    if "workgroup" in name:
        counts = re.findall(r"\d+", setting(module, function, "amdgpu-max-num-workgroups"))
        return (0, int(counts[axis]) - 1) if len(counts) == 3 and 0 < int(counts[axis]) < 1 << 32 else None
    if sizes := group_size(module, function):
        return 0, sizes[axis] - 1
    limits = re.findall(r"\d+", setting(module, function, "amdgpu-flat-work-group-size"))
    return 0, min(int(limits[-1]) if limits else LARGEST_GROUP, LARGEST_GROUP) - 1 or 1


def promised_range(ends: tuple[KeywordArgument, ...], bits: int) -> tuple[int, int] | None:
    """The inclusive range that the arguments of `range(i32 0, 8)` or `!range` give, if it is one interval."""
    numbers = [x.value if isinstance(x, tree.IntegerConstant) else x for x in ends]
    match numbers:
        case [int(low), int(end)]:
            high = low + (end - low - 1) % (1 << bits)
            return (low, high) if high < 1 << bits - (low < 0) else None
    return None


def fast_math_flags(instruction: tree.LlvmInstruction) -> frozenset[str]:
    return FAST_MATH if "fast" in instruction.flags else FAST_MATH.intersection(instruction.flags)


def callee_of(instruction: tree.LlvmInstruction) -> str:
    """As in `@llvm.fma.f32`; empty for what is no call of a named function."""
    return getattr(instruction.call.callee, "name", "") if instruction.call else ""


def call_attributes(module: tree.LlvmModule, instruction: tree.LlvmInstruction) -> LlvmKeywords:
    """Those of a call and of what it calls."""
    callee = module.by_name.get(callee_of(instruction))
    declared = callee.attributes.entries if isinstance(callee, tree.LlvmFunction) else ()
    return attributes_of(module, LlvmKeywords((*instruction.flags.entries, *declared)))


def behaviour(module: tree.LlvmModule, instruction: tree.LlvmInstruction, name: str) -> Behaviour:
    """`name` is the opcode or the intrinsic's."""
    if not instruction.call:
        touches = instruction.opcode in _TOUCH_MEMORY
        is_pure = not touches and instruction.opcode not in _DIVISIONS
        return Behaviour(is_pure, touches, "differ" if touches else "as operands")
    attributes = call_attributes(module, instruction)
    memory = attributes.arguments("memory")
    is_assembly = isinstance(instruction.call.callee, tree.InlineAssembly)
    only_reads = bool(memory) and "write" not in repr(memory) and not is_assembly
    is_pure = memory == ("none",) and "speculatable" in attributes and "convergent" not in attributes
    is_plain = is_pure and not name.startswith(_BY_LANE)
    lanes: Lanes = "same" if name in _SAME_IN_ALL_LANES else "as operands" if is_plain else "differ"
    return Behaviour(is_pure, not (only_reads and "willreturn" in attributes), lanes)
