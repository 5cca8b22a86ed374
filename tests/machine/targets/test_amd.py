"""The AMD targets against LLVM's assembler, and their listings against the programs."""

import itertools
import re
import subprocess
from pathlib import Path

import pytest
from random_programs import random_program
from support import require_tool

import saturate as sat
from saturate.formats.files import read_programs
from saturate.ir.expr import const, postorder, var
from saturate.ir.opaque import load
from saturate.machine.code import Step, Use, Value
from saturate.machine.targets.target import target
from saturate.passes.proving import prove_rules
from saturate.prove import testing
from saturate.prove.budget import Budget
from saturate.prove.programs import ProgramClaims

AMD = ["rdna3", "rdna4", "cdna3"]
CORPUS = Path(__file__).parents[3] / "benchmarks" / "corpus"


def through_llvm(tool, gpu, lines, *options):
    command = [require_tool(tool), "-mtriple=amdgcn" if "mca" in tool else "-triple=amdgcn", *options]
    command += [f"-mcpu={gpu.machine.processor}", *["-mattr=+real-true16"] * bool(gpu.machine.high)]
    done = subprocess.run(command, input="\n".join(lines) + "\n", text=True, capture_output=True)
    assert done.returncode == 0 and not done.stderr, done.stderr[:3000]
    return done.stdout


def uses(gpu, definition):
    """With one operand at a time in each of its forms, and the others in their last."""
    choices = []
    for parameter in definition.parameters:
        type_ = parameter.variable.type
        if parameter.kind:
            forms = [x for x in gpu.definitions if x.kind in parameter.kind.closure]
            choices.append([use for form in forms for use in uses(gpu, form)])
        elif parameter.is_constant:
            choices.append([const(1234 if definition.is_literal else 1, type_)])
        else:
            choices.append([Value(type_.signless, -1)])
    plain = [next((x for x in each if isinstance(x, Use) and any(x.values())), each[0]) for each in choices]
    variants = ((*plain[:k], x, *plain[k + 1 :]) for k, each in enumerate(choices) for x in each)
    return [Use(definition, args, ()) for args in dict.fromkeys([tuple(plain), *variants])]


def rendered(gpu, use):
    def register(value, style):
        syntax = getattr(gpu.machine, gpu.machine.style_of(value.type, style))
        return syntax.format(n=2 + (style == "1"), m=3)

    return Step(Value(use.definition.type, -1), use).render(register).split("\n")


def spellings(gpu, definition):
    plain = uses(gpu, definition)
    usable = [x for x in definition.modifiers if x in gpu.definitions]
    modified = [Use(x, (plain[0],), ()) for x in usable]
    return [Use(usable[-1], (x,), ()) if definition.needs_modifier else x for x in plain] + modified


@pytest.mark.parametrize("name", AMD)
def test_every_entry_assembles_with_each_form_and_modifier(name):
    gpu = target(name)
    lines = {
        line for entry in gpu.instructions for use in spellings(gpu, entry) for line in rendered(gpu, use)
    }
    assert len(lines) > 1000
    through_llvm("llvm-mc-22", gpu, sorted(lines))


def test_cdna3_costs_are_llvms():
    gpu = target("cdna3")
    for_llvm = [x for x in gpu.instructions if "LLVM" in gpu.cost_of(x).source]
    texts = [
        [x for x in rendered(gpu, spellings(gpu, entry)[0]) if "v_mov_b32" not in x] for entry in for_llvm
    ]
    report = through_llvm(
        "llvm-mca-22", gpu, itertools.chain(*texts), "-resource-pressure=0", "-iterations=1"
    )
    latencies = map(int, re.findall(r"^ \d +(\d+) +\d\.\d\d ", report, re.M))
    costs = [
        (x.mnemonic, gpu.cost_of(x).usage[0], sum(itertools.islice(latencies, len(lines))))
        for x, lines in zip(for_llvm, texts, strict=True)
    ]
    assert [x for x in costs if x[1] != x[2]] == []


def check_listings(name, programs, effort, monkeypatch):
    def on_samples(reference, candidate, obligations, licences, _):
        comparison = ProgramClaims(reference, candidate, obligations, licences)
        comparison.test(testing.draw(postorder(comparison.nodes), 512), Budget.of(10, 10))  # raises if wrong
        return sat.Verdict("", "tested", "samples")

    # Proofs would take minutes, and have their own tests.
    monkeypatch.setattr("saturate.passes.verify.equivalent", on_samples)
    lines = []
    for program in programs:
        result = sat.optimize(program, name, effort=effort)
        assert result.verify().method == "samples"
        lines += result.instructions if result.asm else []
        if name == "cdna3":
            check_hazards(result.instructions)
    through_llvm("llvm-mc-22", target(name), lines)


def registers(text):
    found = re.findall(r"\b(?:([vs])(\d+)|([vs])\[(\d+):(\d+)\]|(vcc))", text)
    return {(a or b or vcc, k) for a, n, b, low, high, vcc in found for k in (n or low, n or high)}


def check_hazards(lines):
    """gfx942's rules, as LLVM's hazard recognizer has them."""
    ready, now = {}, 0
    for line in lines:
        mnemonic, first, *rest = re.split(r",? ", line)
        if mnemonic == "s_nop":
            now += int(first) + 1
            continue
        carry = rest.pop(0) if "_co_" in mnemonic else ""
        if mnemonic.startswith("v_"):
            assert all(ready.get(x, 0) <= now for x in registers(" ".join(rest))), lines
        now += 1
        slots = {"v_dot": 3, "v_cmp": 2, "v_(rcp|rsq|sqrt|exp|log|sin|fma_mixlo)": 1}
        wait = max((count for start, count in slots.items() if re.match(start, mnemonic)), default=0)
        ready |= dict.fromkeys(registers(first), now + wait) | dict.fromkeys(registers(carry), now + 2)


@pytest.mark.parametrize("name", ["rdna4", "cdna3"])
def test_listings_assemble_and_equal_their_programs(name, monkeypatch):
    programs = [random_program(seed, extensions=True) for seed in range(120)]
    pair, address = var("pair", "f16x2"), var("address", "u64")
    programs += [sat.minimum(pair * pair, pair[0]), load(address + 100_000, "i16"), load(address - 8, "f64")]
    check_listings(name, [*programs, *read_programs(CORPUS / "idioms.jsonl")], "fast", monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rdna4", "cdna3"])
def test_explored_listings_assemble_and_equal_their_programs(name, monkeypatch):
    programs = [random_program(seed, extensions=True) for seed in range(120, 400)]
    programs += [
        x for part in ("idioms", "traps", "kernels") for x in read_programs(CORPUS / f"{part}.jsonl")
    ]
    programs.append(sat.parse("def f(a: u64, b: u64, c: u32, d: u32): return c ^ d ^ u32(a + b < b), a + b"))
    check_listings(name, programs, "default", monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rdna4", "cdna3"])
def test_own_rules_are_proved(name):
    rules = [rule for rule in target(name).ruleset.rules if rule.place.startswith(name)]
    assert {verdict.status for verdict in prove_rules(rules, 1)} == {"proved"}


def test_what_each_gpu_has_of_its_own():
    x, y, long = var("x", "u32"), var("y", "u32"), var("long", "u64")
    assert sat.optimize((x >> 8 & 255) + y, "cdna3").asm.startswith("v_add_u32_sdwa")
    assert sat.optimize((long << 2) + var("base", "u64"), "cdna3").cost == 1
    assert "v_min_num_f32" in sat.optimize(sat.minimum(var("a", "f32"), var("b", "f32")), "rdna4").asm
    assert "offset:0x186a0" in sat.optimize(load(long + 100_000, "u32"), "rdna4").asm
