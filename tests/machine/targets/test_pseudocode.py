"""Each AMD instruction entry against AMD's own pseudocode.

An entry's assembly text is run, line by line, on symbolic registers, so the order of its operands is checked
along with its meaning. Operands are plain registers; `cdna3` is compared with CDNA4's text.
"""

from functools import cache

import pytest
from formats.emit.hardware import as_modelled, as_written, corrected
from formats.emit.lane import Lane

from saturate.ir.derived import inline_derived
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import var, variables
from saturate.ir.functions import select
from saturate.ir.sampling import same_values, sample
from saturate.ir.signless import signless, typed
from saturate.machine.code import Step, Use, Value
from saturate.machine.targets.target import target
from saturate.prove.programs import equivalent

TARGETS = ("rdna3", "rdna4", "cdna3")
LOOSER_TEXT = ("v_rndne_", "v_rsq_", "v_sin_", "v_cos_", "v_dot2_", "v_rcp_f64", "v_div_fixup_")
"""These entries are run on samples, by the corrections in `emit/hardware.py`."""
SAMPLED = (*LOOSER_TEXT, "v_ldexp_f64", "v_cvt_pk_norm_", "v_cvt_pknorm_")
"""So are those on which no solver answers."""
HARD = ("v_bcnt_u32_b32", "v_floor_f64", "v_ldexp_", "v_med3_f", "v_med3_num_f")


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


def claim(name, definition, meaning=as_written):
    """What the entry says that it gives, and what the pseudocode of its text gives."""
    gpu, known, requirements = target(name), {}, []
    lane = Lane(gpu.machine.processor, meaning=meaning)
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
    lane.run(step.render(register))
    [stated, *limits] = typed(signless([use.meaning(known, requirements), *requirements]))
    got = lane.read(register(step.result), stated.type)
    for limit in limits:
        got = select(limit, got, stated)
    return inline_derived([stated, got])


@cache
def verdict(stated, got, seconds):
    return equivalent(signless([stated]), signless([got]), seconds=seconds)


@pytest.mark.parametrize("is_hard", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TARGETS)
def test_instructions_are_proved(name, is_hard):
    entries = [x for x in target(name).instructions if not x.mnemonic.startswith(SAMPLED)]
    entries = [x for x in entries if x.mnemonic.startswith(HARD) == is_hard]
    assert len(entries) >= (1 if is_hard else 100)
    assert [x for x in entries if verdict(*claim(name, x), 60).status != "proved"] == []


@pytest.mark.parametrize("name", TARGETS)
def test_instructions_with_a_looser_text_agree_on_samples(name):
    entries = [x for x in target(name).instructions if x.mnemonic.startswith(SAMPLED)]
    assert len(entries) >= len(LOOSER_TEXT)
    for entry in entries:
        stated, got = claim(name, entry, corrected)
        inputs = sample(variables([stated, got]), 2000)
        [wanted], [is_specified] = run_specified(as_modelled([stated]), inputs)
        [found] = run([got], inputs)
        assert is_specified.mean() > 0.8, entry
        assert (same_values(wanted, found) | ~is_specified).all(), entry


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
