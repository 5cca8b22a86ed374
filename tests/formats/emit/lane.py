"""Runs AMD assembly on symbolic registers, by the meanings in AMD's pseudocode.

The pseudocode leaves out how operands are encoded, so that part is here: constants, halves, `op_sel`, SDWA,
`neg`, `abs`, `clamp` and `omod`. All lanes of the wave hold the same values, so a lane mask is all ones or
all zeros. Whatever was never written is garbage, and whatever isn't understood raises an error.
"""

import re

from formats.emit.hardware import ARCHITECTURES, corrected

from saturate.formats.pcode.floats import quieted
from saturate.formats.pcode.folding import Folder
from saturate.ir.expr import bitcast, const, substitute, var
from saturate.ir.functions import maximum, minimum, select
from saturate.ir.opaque import load
from saturate.ir.types import bool_, dtype, f16, f32, i32, i64, u8, u16, u32, u64

TRUE, FALSE = const(True, bool_), const(False, bool_)
WAITS = r"s_(wait\w+|nop|delay_alu|clause)|v_nop"
KEEPS_OR_FLUSHES = ("s_denorm_mode", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2)")
"""Subnormals are always kept here."""
PIECES = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)} | {
    f"BYTE_{k}": (8 * k, 8) for k in range(4)
}
OUTPUT_SCALES = {("mul", "2"): 2.0, ("mul", "4"): 4.0, ("div", "2"): 0.5}
FIELDS = {"op_sel", "op_sel_hi", "neg_lo", "neg_hi", "src0_sel", "src1_sel", "dst_sel", "dst_unused"}
FIELDS |= {"clamp", "mul", "div", "offset", "byte_sel"}
ACCESSES = {"ubyte": "u8", "sbyte": "i8", "byte": "b8", "ushort": "u16", "sshort": "i16", "short": "b16"}
ACCESSES |= {"dword": "b32"} | {f"dwordx{n}": f"b{32 * n}" for n in (2, 3, 4, 8, 16)}
KEEPS_HIGH_HALF_ON_CDNA = r"v_(mad|fma|fmac|mac|div_fixup|min3|max3|med3)_(?!legacy)|v_(add|sub)_i16"
"""The other 16-bit instructions zero it there, as `zeroesHigh16BitsOfDest` has it in LLVM."""


class NotUnderstood(Exception):
    pass


class Instruction:
    def __init__(self, text):
        mnemonic, _, rest = text.strip().partition(" ")
        self.mnemonic = re.sub(r"_(e32|e64|sdwa)$", "", mnemonic.replace("v_dual_", "v_"))
        *self.operands, last = rest.strip().split(", ")
        last, *fields = last.split(" ")
        self.operands += [last] if last else []
        self.operands += ["vcc_lo"] if mnemonic == "v_dual_cndmask_b32" else []
        self.fields = dict(field.partition(":")[::2] for field in fields)
        if not FIELDS.issuperset(self.fields):
            raise NotUnderstood(text)

    def flag(self, field, position):
        """One element of a list such as `op_sel:[0,1]`."""
        if field not in self.fields:
            return int(field == "op_sel_hi" and self.mnemonic.startswith("v_pk_"))
        return [*map(int, self.fields[field][1:-1].split(",")), 0, 0, 0][position]


class Lane:
    """`ieee` is the float mode of HIP; without it the mode is that of the listings."""

    def __init__(self, processor, ieee=False, meaning=corrected):
        self.architecture, self.ieee, self._meaning = ARCHITECTURES[processor], ieee, meaning
        self._mask_words = 2 if self.architecture == "cdna" else 1
        self._fold, self._is_reached = Folder(), TRUE
        self.held = {"exec_lo": u32(u32.mask), "exec_hi": u32(u32.mask)}
        """Words by register name, and by address for the memory that has been written."""

    # Storage

    def word(self, place):
        return self.held[place] if place in self.held else var(f"garbage {place}", u32)

    def _set(self, place, word, is_vector):
        is_written = self._is_reached & self.read("exec_lo", bool_) if is_vector else self._is_reached
        is_written = self._fold(is_written)
        self.held[place] = self._fold(
            word if is_written is TRUE else select(is_written, word, self.word(place))
        )

    def _places(self, token):
        if found := re.fullmatch(r"([vsa])\[(\d+):(\d+)\]", token):
            return [f"{found[1]}{n}" for n in range(int(found[2]), int(found[3]) + 1)]
        if token in ("vcc", "exec"):
            return [f"{token}_lo", f"{token}_hi"]
        if re.fullmatch(r"[vsa]\d+(\.[lh])?|(vcc|exec)_(lo|hi)|scc|null|m0", token):
            return [token.partition(".")[0]]
        return []

    def _bits(self, token, type_):
        """All the bits of a register or pair, or of a constant that is read as that type."""
        if places := self._places(token):
            words = [u32(0) if place == "null" else self.word(place) for place in places]
            return u64(words[0]) | u64(words[1]) << 32 if words[1:] else words[0] >> 16 * token.endswith(".h")
        whole = u64 if type_.bits == 64 else u32
        if re.fullmatch(r"-?\d+\.\d+", token):
            return whole(dtype(f"f{max(type_.bits, 16)}").encode(float(token)))
        if not re.fullmatch(r"-?\d+|0x[\da-f]+", token):
            raise NotUnderstood(token)
        is_high_word = type_.is_float and whole is u64 and token.startswith("0x") and len(token) <= 10
        return whole(int(token, 0) << 32 * is_high_word & whole.mask)

    def read(self, token, type_):
        bits = self._bits(token, type_)
        return self._fold(bits & 1 != 0 if type_ is bool_ else bitcast(type_.unsigned(bits), type_))

    def write(self, token, value, zeroes_rest=False):
        places = self._places(token)
        if value.type is bool_:
            words = [select(value, u32(u32.mask), 0)] * len(places)
        else:
            bits = bitcast(value, value.type.unsigned)
            words = [u32(bits), u32(bits >> 32)] if bits.type is u64 else [u32(bits)]
            if token.endswith(".h"):
                words = [self.word(places[0]) & 0xFFFF | words[0] << 16]
            elif token.endswith(".l") or (bits.type is u16 and not zeroes_rest):
                words = [self.word(places[0]) & 0xFFFF0000 | words[0] & 0xFFFF]
        if token != "null":
            for place, word in zip(places, words, strict=True):
                self._set(place, word, is_vector=place[0] in "va" and not place.startswith("vcc"))

    # Control

    def run(self, assembly):
        """Runs a listing or a function's body. Both sides of a branch run, each under its condition."""
        jumps = {}
        for line in assembly.splitlines():
            line = line.partition(";")[0].strip()
            if line.endswith(":"):
                self._is_reached = self._fold(self._is_reached | jumps.pop(line[:-1], FALSE))
                self._is_reached = self._is_reached if jumps else TRUE
            elif line.startswith(("s_branch", "s_cbranch", "s_setpc_b64 s[30:31]")):
                mnemonic, label = line.split()
                is_taken = self._branch_condition(mnemonic)
                jumps[label] = jumps.get(label, FALSE) | self._is_reached & is_taken
                self._is_reached = self._fold(self._is_reached & ~is_taken)
            elif (
                line
                and not line.startswith((".", *KEEPS_OR_FLUSHES))
                and not re.fullmatch(WAITS, line.split()[0])
            ):
                try:  # both halves of a dual instruction read before either writes
                    for write in [x for part in line.split("::") for x in self._execute(Instruction(part))]:
                        self.write(*write)
                except Exception as error:
                    raise NotUnderstood(f"{line}: {error!r}") from error
        if set(jumps) - {"s[30:31]"}:
            raise NotUnderstood(f"a jump back to {list(jumps)}")
        self._is_reached = TRUE

    def _branch_condition(self, mnemonic):
        if not mnemonic.startswith("s_cbranch"):
            return TRUE
        register, test = re.fullmatch(r"s_cbranch_(scc|vcc|exec)(0|1|z|nz)", mnemonic).groups()
        is_set = self.read(register, bool_)
        return is_set if test in ("1", "nz") else ~is_set

    def _execute(self, instruction):
        """The writes that an instruction makes to registers."""
        mnemonic, operands = instruction.mnemonic, instruction.operands
        if found := re.fullmatch(r"(global|flat|scratch|s)_(load|store)_(\w+)", mnemonic):
            return self._access(instruction, *found.groups())
        if found := re.fullmatch(r"(s_\w+)_saveexec_b(32|64)", mnemonic):
            register, type_ = ("exec_lo", u32) if found[2] == "32" else ("exec", u64)
            logic = Instruction(f"{found[1]}_b{found[2]} {register}, {operands[1]}, {register}")
            return [*self._execute(logic), (operands[0], self.read(register, type_))]
        if mnemonic in ("v_readfirstlane_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32"):
            return [(operands[0], self.read(operands[1], u32))]
        if mnemonic == "v_writelane_b32":  # it spills a scalar register
            self._set((operands[0], operands[2]), self.read(operands[1], u32), is_vector=False)
            return []
        if mnemonic == "v_readlane_b32":
            return [(operands[0], self.word((operands[1], operands[2])))]
        if mnemonic == "v_pk_mov_b32":
            low, high = (
                self._bits(operands[k + 1], u64) >> 32 * instruction.flag("op_sel", k) for k in (0, 1)
            )
            return [(operands[0], low & u32.mask | high << 32)]
        return self._compute(instruction)

    # Memory. A constant address is a test's cell or the stack; any other is read by the program itself.

    def _access(self, instruction, space, verb, suffix):
        parts = [ACCESSES.get(part, part) for part in suffix.split("_")]
        [size] = set(parts) - {"d16", "hi"}
        bits, operands = int(size[1:]), list(instruction.operands)
        data = operands.pop(verb == "store")
        address = u64(int(instruction.fields.get("offset", "0"), 0) & u64.mask)
        for token in operands:
            address += 0 if token == "off" else u64(self._bits(token, u32 if self._places(token) else u64))
        address = self._fold(address)
        if bits == 64 and verb == "load" and address.bits is None:
            return [(data, self.fetch(address, u64))]
        if bits >= 32:
            places = [(place, self._fold(address + 4 * k)) for k, place in enumerate(self._places(data))]
            if verb == "load":
                return [(place, self.fetch(at, u32)) for place, at in places]
            for place, at in places:
                self.store(at.bits, self.word(place))
            return []
        narrow = u8 if bits == 8 else u16
        if verb == "store":
            self.store(address.bits, narrow(self.word(self._places(data)[0]) >> 16 * ("hi" in parts)))
            return []
        value = self.fetch(address, narrow)
        value = u32(narrow.signed(value) if size[0] == "i" else value)
        half = ".h" if "hi" in parts else ".l" if "d16" in parts else ""
        return [(self._places(data)[0] + half, value)]

    def fetch(self, address, type_):
        if address.bits is None:  # a select of two inputs may have become a select of their cells
            value = load(address, type_)
            for cell in (place for place in self.held if isinstance(place, int) and place % 8 == 0):
                value = select(address == cell, self.fetch(u64(cell), type_), value)
            return value
        if type_ is u64:
            return u64(self.word(address.bits)) | u64(self.word(address.bits + 4)) << 32
        if address.bits & ~3 not in self.held:
            return load(address, type_)
        return type_(self.word(address.bits & ~3) >> address.bits % 4 * 8)

    def store(self, address, value):
        bits = bitcast(value, value.type.unsigned)
        if bits.type is u64:
            self.store(address + 4, u32(bits >> 32))
        shift, mask = address % 4 * 8, bits.type.mask & u32.mask
        word = self.word(address & ~3) & (u32.mask ^ mask << shift) | u32(bits) << shift
        self._set(address & ~3, word, is_vector=True)

    # Arithmetic

    def _compute(self, instruction):
        mnemonic, operands = instruction.mnemonic, list(instruction.operands)
        program = self._meaning(mnemonic, self.architecture, self.ieee)
        names = [name for name in program.destinations if name in ("D0", "D1", "VCC")]
        if mnemonic.startswith("v_cmpx") and self.architecture == "cdna":
            names = ["D0"]
        if re.fullmatch(r"v_mad\w+64_[ui]32", mnemonic):  # a carry, which the text of some leaves out
            names = ["D0", "D1"]
        tokens = {name: operands.pop(0) for name in names}
        if re.search(r"m[a-z]*[am]k_f(16|32)", mnemonic):
            tokens["SIMM32"] = operands.pop(1 if "mk_" in mnemonic else 2)
        sources = {f"S{k}": token for k, token in enumerate(operands)}
        mask = "vcc" if mnemonic.startswith("v_div_fmas") else operands[-1]
        reads = {"SIMM16": operands[-1], "SCC": "scc"} | tokens | {"VCC": mask}

        given = {}
        for x in program.inputs:
            if x.name == "OPSEL" and re.search(r"_(fp|bf)8", mnemonic):
                given[x] = const(_fp8_selection(instruction), x.type)
            elif x.name in ("OPSEL", "OPSEL_HI", "NEG"):
                field = {"OPSEL": "op_sel", "OPSEL_HI": "op_sel_hi", "NEG": "neg_lo"}[x.name]
                given[x] = const(sum(instruction.flag(field, k) << k for k in range(3)), x.type)
            elif x.name in sources:
                given[x] = self._source(instruction, int(x.name[1]), sources[x.name], x.type)
            else:
                given[x] = self.read(
                    reads[x.name].partition(".")[0] if "8_f32" in mnemonic else reads[x.name], x.type
                )

        tokens |= {"SCC": "scc", "EXEC": "exec" if self._mask_words == 2 else "exec_lo"} | sources
        writes = []
        for name, value in zip(program.destinations, substitute(program.outputs, given), strict=True):
            if value.type is bool_ and mnemonic.startswith("v_"):
                value &= self.read("exec_lo", bool_)
            if name == "D0" and re.fullmatch(r"v_cvt_pk_(fp|bf)8_f32", mnemonic):  # it picks its own half
                writes.append((tokens[name].partition(".")[0], value))
            elif name == "D0" and value.type is not bool_:
                value = self._modified(instruction, value, list(given.values()))
                writes.append(self._placed(instruction, tokens[name], value, len(sources)))
            else:
                writes.append(
                    (tokens[name], value & 1 != 0 if name == "D1" and value.type is not bool_ else value)
                )
        return writes

    def _source(self, instruction, position, token, type_):
        mnemonic = instruction.mnemonic
        found = re.fullmatch(r"(-(?!\d)|neg\()?(\||abs\()?(sext\()?(.*?)[|)]*", token)
        is_negated, is_magnitude, is_extended, token = found.groups()
        if mnemonic.startswith("v_pk_"):
            return bitcast(self._packed(instruction, position, token), type_)
        if "_mix" in mnemonic:  # the opcode picks the half
            is_half = instruction.flag("op_sel_hi", position)
            bits, sign = self._bits(token, f16 if is_half else f32), 0x80008000 if is_half else 1 << 31
        else:
            is_short = type_.bits == 16 or (re.search(r"_f16$", mnemonic) and not type_.is_float)
            bits, sign = (
                self._bits(token, f16 if is_short else type_),
                1 << (15 if is_short else type_.bits - 1),
            )
            if piece := instruction.fields.get(f"src{position}_sel"):
                start, width = PIECES[piece]
                raised = bits << 32 - start - width
                bits = u32((i32(raised) if is_extended else raised) >> 32 - width)
            if instruction.flag("op_sel", position) and not token.endswith((".l", ".h")):
                bits >>= 16
        if type_.is_float:
            value = bitcast(type_.unsigned(bits), type_)
            value = abs(value) if is_magnitude else value
            return -value if is_negated else value
        bits = bits & (bits.type.mask ^ sign) if is_magnitude else bits
        return bitcast(type_.unsigned(bits ^ sign if is_negated else bits), type_)

    def _packed(self, instruction, position, token):
        element = f32 if instruction.mnemonic.endswith("f32") else u16
        whole = u64 if element is f32 else u32
        bits = whole(self._bits(token, f16 if instruction.mnemonic.endswith("f16") else f32))
        halves = []
        for choice, sign in (("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi")):
            half = bits >> element.bits * instruction.flag(choice, position) & element.mask
            halves.append(half ^ instruction.flag(sign, position) << element.bits - 1)
        return halves[0] | halves[1] << element.bits

    def _modified(self, instruction, value, sources):
        mnemonic, fields = instruction.mnemonic, instruction.fields
        if self.ieee and value.type.is_float:
            value = quieted(value)
        for key in OUTPUT_SCALES.keys() & fields.items():
            value = value if self.ieee else value * OUTPUT_SCALES[key] + 0.0  # IEEE mode ignores it
        if "clamp" not in fields:
            return value
        if value.type.is_float:
            return _clamped(value)
        if re.fullmatch(r"v_pk_\w+_f16", mnemonic):
            return _by_halves(lambda x: bitcast(_clamped(bitcast(x, f16)), u16), value)
        if mnemonic == "v_fma_mixhi_f16":
            return value & 0xFFFF | u32(bitcast(_clamped(bitcast(u16(value >> 16), f16)), u16)) << 16
        if mnemonic == "v_dot4_u32_u8":  # the products alone can't wrap
            return select(value < sources[2], u32.max, value)
        packed, verb, name = re.fullmatch(
            r"v_(pk_)?(add|sub|subrev)(?:_nc|_co)?_([ui]\d+)", mnemonic
        ).groups()
        type_ = dtype(name)

        def saturated(a, b):
            a, b = i64(type_(a)), i64(type_(b))
            exact = a + b if verb == "add" else a - b if verb == "sub" else b - a
            return type_.unsigned(minimum(maximum(exact, type_.min), type_.max))

        return _by_halves(saturated, *sources) if packed else saturated(*sources)

    def _placed(self, instruction, token, value, sources):
        """The arguments of `write` that put a result into the right part of its register."""
        mnemonic, fields = instruction.mnemonic, instruction.fields
        if fields.get("dst_sel", "DWORD") != "DWORD":
            start, width = PIECES[fields["dst_sel"]]
            mask = (1 << width) - 1 << start
            rest = {"UNUSED_PAD": u32(0), "UNUSED_PRESERVE": self.read(token, u32)}[fields["dst_unused"]]
            return token, rest & (u32.mask ^ mask) | u32(bitcast(value, value.type.unsigned)) << start & mask
        if value.type.bits != 16 or token.endswith((".l", ".h")):
            return token, value
        if instruction.flag("op_sel", sources) and "_mix" not in mnemonic:
            return f"{token}.h", value
        is_old = self.architecture == "cdna" and not re.match(KEEPS_HIGH_HALF_ON_CDNA, mnemonic)
        return token, value, is_old or not token.startswith("v")


def _fp8_selection(instruction):
    """OPSEL of a conversion of 8-bit floats: the half that is written, or the byte with its bits reversed."""
    if instruction.mnemonic.endswith("8_f32"):
        return 8 * (instruction.operands[0].endswith(".h") or instruction.flag("op_sel", 2))
    return (0, 2, 1, 3)[int(instruction.fields.get("byte_sel", 0))] | instruction.flag("op_sel", 0)


def _clamped(x):
    return select(x > 0, select(x < 1, x, 1.0), 0.0)


def _by_halves(function, *words):
    low, high = (function(*(u16(word >> shift) for word in words)) for shift in (0, 16))
    return u32(low) | u32(high) << 16
