"""Each AMD instruction entry against AMD's own pseudocode.

An entry's assembly text is run, line by line, on symbolic registers, so the order of its operands is checked
along with its meaning. Operands are plain registers; `cdna3` is compared with CDNA4's text.
"""

import re
from functools import cache

import pytest

from saturate.backend.code import Step, Use, Value
from saturate.errors import SaturateError
from saturate.ir.derived import inline_derived
from saturate.ir.expr import bitcast, const, substitute, var
from saturate.ir.functions import select
from saturate.ir.signless import signless, typed
from saturate.ir.types import bool_, dtype, u32, u64
from saturate.pcode import opcode_program
from saturate.prove import equivalent
from saturate.targets.target import target

ARCHITECTURES = {"rdna3": "rdna3", "rdna4": "rdna4", "cdna3": "cdna"}
SPELLED = {"v_fma_mix_f32": "v_mad_mix_f32", "v_fma_mixlo_f16": "v_mad_mixlo_f16"}
"""CDNA's manual keeps the old names."""
NOT_IN_THE_TEXT = {
    r"global_load": "memory is not lowered",
    r".* clamp$": "the text leaves out integer saturation",
    r"\w+_sdwa": "the text leaves out operand selection",
}
LOOSER_TEXT = {
    "v_rndne_": "the text floors x + 0.5, which loses -0",
    "v_rsq_": "the text rounds twice",
    "v_sin_": "the text rounds the product with 2 pi",
}
HARD = ("v_bcnt_u32_b32", "v_floor_f64")


class Lane:
    """One lane's registers: a word for each vector register, and a bool for each lane mask."""

    def __init__(self, architecture):
        self.architecture, self.held = architecture, {}

    def read(self, token, type_):
        if token.startswith("-v"):
            return bitcast(-self.read(token[1:], dtype(f"f{type_.bits}")), type_)
        if re.match(r"-?(s|vcc)", token):  # -1 is a mask of all lanes
            mask = self.held[token.lstrip("-")]
            return mask if type_ is bool_ else select(mask, const(type_.mask, type_), 0)
        if re.fullmatch(r"-?\d+\.\d+", token):
            return const(float(token), type_)
        if not token.startswith("v"):
            return bitcast(const(int(token, 0) & type_.mask, type_.unsigned), type_)
        words = [self.word(int(n)) for n in re.findall(r"\d+", token)]
        whole = u64(words[0]) | u64(words[1]) << 32 if words[1:] else words[0] >> 16 * token.endswith(".h")
        return bitcast(type_.unsigned(whole), type_)

    def word(self, number):
        return self.held.get(number, var(f"garbage{number}", u32))

    def write(self, token, value):
        if not re.match(r"v[\d\[]", token):
            self.held[token] = value if value.type is bool_ else value & 1 != 0
            return
        bits, numbers = bitcast(value, value.type.unsigned), list(map(int, re.findall(r"\d+", token)))
        if value.type.bits == 16:
            self.held[numbers[0]] = self.word(numbers[0]) & 0xFFFF0000 | u32(bits)
        else:
            self.held |= {number: u32(bits >> 32 * k) for k, number in enumerate(numbers)}

    def run(self, line):
        fields = {key: list(map(int, bits.split(","))) for key, bits in re.findall(r"(\w+):\[(.*?)\]", line)}
        mnemonic, *tokens = re.split(r",? ", re.sub(r" \w+:\[.*?\]", "", line))
        name = SPELLED.get(mnemonic, mnemonic) if self.architecture == "cdna" else mnemonic
        program = opcode_program(name, self.architecture)
        written = {
            name: x for name, x in zip(program.destinations, program.outputs, strict=True) if name != "SCC"
        }
        if mnemonic.startswith("v_mad_") and "64" in mnemonic:
            written.setdefault("D1", const(False, bool_))
        sources, given = tokens[len(written) :], {}
        for x in program.inputs:
            if x.name in ("OPSEL", "OPSEL_HI", "NEG"):
                bits = fields[{"OPSEL": "op_sel", "OPSEL_HI": "op_sel_hi", "NEG": "neg_lo"}[x.name]]
                given[x] = const(sum(bit << k for k, bit in enumerate(bits)), x.type)
            elif x.name in ("VCC", "D0"):
                given[x] = self.read(sources[-1] if x.name == "VCC" else tokens[0], x.type)
            else:
                given[x] = self._source(mnemonic, sources, int(x.name[1]), x.type, fields)
        for token, value in zip(tokens, substitute(written.values(), given), strict=False):
            self.write(token, value)

    def _source(self, mnemonic, sources, k, type_, fields):
        value = self.read(sources[k], type_)
        if not mnemonic.startswith("v_pk_"):
            return value
        low, high = (value >> 16 * fields[key][k] & 0xFFFF for key in ("op_sel", "op_sel_hi"))
        signs = sum(fields.get(key, [0] * 3)[k] << at for key, at in (("neg_lo", 15), ("neg_hi", 31)))
        return (low | high << 16) ^ signs


def in_registers(gpu, definition, known):
    """A use of the definition in which every operand is a register, or the first form that leads to one."""
    args = []
    for parameter in definition.parameters:
        if parameter.kind:
            forms = (x for x in gpu.definitions if x.kind in parameter.kind.closure)
            # This entry multiplies by 1, which may flush. It is never selected for a value as it stands.
            forms = (x for x in forms if definition.name != "float_move" or x.name == "negated")
            form = next(x for x in forms if not x.parameters[0].is_constant)
            args.append(in_registers(gpu, form, known))
        else:
            args.append(Value(parameter.variable.type.signless, -1))
            known[args[-1]] = var(f"x{len(known)}", args[-1].type)
    return Use(definition, tuple(args), ())


def claim(name, definition):
    """What the entry says that it gives, and what the pseudocode of its text gives."""
    gpu, known, lane, requirements = target(name), {}, Lane(ARCHITECTURES[name]), []
    use = in_registers(gpu, definition, known)
    if definition.needs_modifier:
        use = Use(next(x for x in definition.modifiers if x.name == "as_short"), (use,), ())
    step, numbers = Step(Value(use.definition.type, -1), use), {}

    def register(value, style=None):
        number = 2 * numbers.setdefault(value, len(numbers)) + (style == "1")
        syntax = getattr(gpu.machine, gpu.machine.style_of(value.type, style))
        return syntax.format(n=number, m=number + 1)

    for value, variable in known.items():
        lane.write(register(value), variable)
    for line in step.render(register).split("\n"):
        lane.run(line)
    [stated, *limits] = typed(signless([use.meaning(known, requirements), *requirements]))
    got = lane.read(register(step.result), stated.type)
    for limit in limits:
        got = select(limit, got, stated)
    return inline_derived([stated, got])


@cache
def verdict(stated, got, seconds):
    return equivalent(signless([stated]), signless([got]), seconds=seconds)


def outcomes(name, seconds, is_wanted):
    """By mnemonic: `proved`, `tested`, `refuted`, or why there was nothing to compare."""
    for definition in filter(is_wanted, target(name).instructions):
        text = definition.syntax.text
        outcome = next((why for pattern, why in NOT_IN_THE_TEXT.items() if re.match(pattern, text)), None)
        try:
            outcome = outcome or verdict(*claim(name, definition), seconds).status
        except SaturateError as error:
            outcome = f"failed: {error}"
        if outcome in ("refuted", "tested"):
            outcome = next((why for x, why in LOOSER_TEXT.items() if x in text), outcome)
        yield definition.mnemonic, outcome


@pytest.mark.parametrize("is_hard", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_instruction_is_proved_or_listed(name, is_hard):
    found = list(outcomes(name, 60, lambda entry: (entry.mnemonic in HARD) == is_hard))
    left = [(mnemonic, outcome) for mnemonic, outcome in found if outcome != "proved"]
    print(f"{name}: {len(found) - len(left)} of {len(found)} proved", *left, sep="\n")
    assert [x for x in left if x[1] not in (*NOT_IN_THE_TEXT.values(), *LOOSER_TEXT.values())] == []


def test_a_wrong_meaning_and_swapped_operands_are_refuted():
    gpu = target("rdna3").extended("""
@instruction("v_lshlrev_b32 {d}, {a}, {n}", FULL)
def swapped(a: u32, n: u32):
    return a << n

@instruction("v_mul_u32_u24 {d}, {a}, {b}", FULL)
def too_wide(a: u32, b: u32):
    return a * b
""")
    for definition in gpu.instructions[-2:]:
        assert verdict(*claim("rdna3", definition), 10).status == "refuted"
