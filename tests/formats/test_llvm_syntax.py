"""The syntax tree of LLVM IR: against what llvmlite knows of a module, and by example for the rest."""

import pickle
import subprocess
from pathlib import Path

import pytest
from formats.test_llvm import GPU, HIP, HOST, KERNELS, clang
from support import require_tool

from saturate.errors import InputError, SaturateError, UnsupportedError
from saturate.formats.llvm import from_llvm
from saturate.formats.llvm.source_text import LlvmSource
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.entities import parse_module
from saturate.formats.llvm.syntax.lexer import plain_name, tokenize

RARE_FORMS = (Path(__file__).parent / "llvm_syntax.ll").read_text()
HIP_KERNEL = """
    __attribute__((shared)) int tile[64];
    __attribute__((global)) void count(volatile int *in, int *total, int n) {
        for (int k = __builtin_amdgcn_workitem_id_x(); k < n; k += 64) tile[k % 64] += in[k];
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
        __builtin_amdgcn_s_barrier();
        asm volatile("s_nop 0");
        __atomic_fetch_add(total, tile[n & 63], __ATOMIC_RELAXED);
    }"""
EXCEPTIONS = """
    struct Base { virtual ~Base(); virtual int f(long double) = 0; };
    template <class T> struct Box : Base { T x; int f(long double y) override { if (y) throw x; return 1; } };
    int g(Base &b) { Box<int> box; try { return b.f(1.5) + box.f(2); } catch (int e) { return e; } }"""


def parsed(text):
    return parse_module(str(LlvmSource(text, "test").verified()))


def words(text):
    return [token for token in tokenize(text)[0] if token != "\n"]


def described(value):
    """A value's type, and its name unless that is a number, which llvmlite doesn't tell."""
    name = value.name if isinstance(value, tree.LocalName | tree.GlobalName) else ""
    return value.type.text, "" if name[1:].isdigit() else plain_name(name)


def type_text(type_):
    return str(type_).partition(" = type ")[0]


def assert_agrees_with_llvm(text):
    theirs = LlvmSource(text, "test").verified()
    ours = parse_module(str(theirs))
    assert [word for entity in ours.entities for word in words(ours.text[entity.span])] == words(ours.text)
    for function, reference in zip(ours.all_of(tree.LlvmFunction), theirs.functions, strict=True):
        assert [p.type.text for p in function.parameters] == [type_text(a.type) for a in reference.arguments]
        for block, their_block in zip(function.blocks, reference.blocks, strict=True):
            for instruction, expected in zip(block.instructions, their_block.instructions, strict=True):
                assert instruction.text == ours.text[instruction.span]
                assert (instruction.opcode, instruction.type.text) == (
                    expected.opcode,
                    type_text(expected.type),
                )
                assert_same_operands(instruction, expected)
                assert {*instruction.labels} <= {other.label for other in function.blocks}


def assert_same_operands(instruction, expected):
    ours, theirs = list(instruction.operands), list(expected.operands)
    # LLVM keeps a few operands apart from the others, and doesn't print an alloca's count of one.
    if instruction.opcode == "phi":
        theirs += expected.incoming_blocks
    elif instruction.opcode == "switch":
        del ours[2::2]
    elif instruction.opcode == "shufflevector":
        del ours[2]
    elif instruction.opcode == "alloca":
        del theirs[len(ours) :]
    assert sorted(map(described, ours)) == sorted((type_text(x.type), x.name) for x in theirs), (
        instruction.text
    )


def test_rare_forms_agree_with_llvm():
    assert_agrees_with_llvm(RARE_FORMS)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("source", "language", "flags"),
    [
        (KERNELS, "c", GPU),
        (HIP_KERNEL, "hip", HIP),
        (EXCEPTIONS, "c++", HOST),
        (EXCEPTIONS, "c++", ["--target=x86_64-windows-msvc"]),
    ],
    ids=["c", "hip", "landing pads", "funclets"],
)
def test_clangs_output_agrees_with_llvm(source, language, flags, level):
    assert_agrees_with_llvm(clang(source, *flags, level, "-g", language=language))


@pytest.mark.parametrize("seed", range(3))
def test_random_modules_agree_with_llvm(seed):
    command = [require_tool("llvm-stress-22"), f"-seed={seed}", "-size=200"]
    assert_agrees_with_llvm(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


@pytest.fixture(scope="module")
def module():
    return parsed(RARE_FORMS)


def find(module, start):
    """The one instruction whose text starts so."""
    blocks = (block for function in module.all_of(tree.LlvmFunction) for block in function.blocks)
    [found] = (i for block in blocks for i in block.instructions if i.text.startswith(f"{start} "))
    return found


@pytest.mark.parametrize(
    ("start", "flags"),
    [
        ("%add", "nuw nsw"),
        ("%fcmp", "nnan true"),
        ("%trunc", "nuw"),
        ("%member", "inbounds nuw"),
        ("%loaded", "atomic volatile syncscope acquire align"),
        ("%old", "add monotonic align"),
        ("%swapped", "weak seq_cst seq_cst align"),
        ("%r", "musttail"),
        ("%caught", "cleanup catch filter"),
    ],
)
def test_flags_keep_their_order(module, start, flags):
    assert list(find(module, start).flags) == flags.split()


def test_what_is_no_operand_has_its_own_field(module):
    assert find(module, "%icmp").predicate == "ult"
    assert find(module, "%field").indices == (1, 1, 0)
    assert find(module, "%member").stated_type == tree.LlvmType("%pair", "named")
    load = find(module, "%loaded")
    assert (load.flags.arguments("syncscope"), load.flags.arguments("align")) == (("agent",), (4,))
    assert load.operands[0].type.address_space == 1
    assert list(load.attachments) == ["!note"]


def test_operands_keep_the_order_of_the_print(module):
    switch, phi = find(module, "switch i32 %k,"), find(module, "%k")
    assert switch.labels == ["%cleanup", '%"the loop"', "%to"]
    assert [case.value for case in switch.operands[2::2]] == [1, -2]
    assert phi.labels == ["%0", '%"the loop"']
    assert phi.operands[::2] == (tree.IntegerConstant(phi.type, 0), tree.LocalName(phi.type, "%k"))


def test_calls_tell_the_roles_of_their_operands(module):
    call = find(module, "notail").call
    assert (call.callee.name, call.arguments[0].name) == ("@fill", "%flat")
    assert [list(attributes) for attributes in call.argument_attributes] == [["sret", "align"], ['"odd"']]
    assert [(name, len(values)) for name, values in call.bundles.entries] == [('"tag"', 2), ('"empty"', 0)]
    asm = find(module, "%asm").call.callee
    assert (list(asm.flags), asm.template, asm.constraints) == (
        ["sideeffect"],
        "v_mov_b32 $0, $1\n; }",
        "=v,v",
    )


def test_constants_are_decoded(module):
    def initializer(name):
        return module.by_name[name].initializer

    assert initializer("@bytes").data == b'a"\\\0'
    assert [x.bits for x in initializer("@floats").elements] == [
        0x3C00, 0x3F80, 0x7FA00000, 1, 0x3FFF8 << 60, 0x3FFF << 112
    ]  # fmt: skip
    byte, pair = initializer("@box").elements
    assert (byte.value, pair.elements[1].elements[1].word) == (-1, "poison")
    [difference] = initializer("@distance").operands
    assert (difference.opcode, list(difference.flags)) == ("sub", ["nsw"])
    assert [x.operands[0].name for x in difference.operands] == ["@box", "@bytes"]
    assert (initializer("@same").name, initializer("@second").opcode) == ("@bytes", "getelementptr")
    assert initializer("@shared") is None


def test_an_integer_may_have_any_length():
    assert parsed(f"@g = global i20000 1{'0' * 5000}").by_name["@g"].initializer.value == 10**5000


def test_entities_are_found_by_name(module):
    named = module.by_name
    assert named["target triple"].value == "amdgcn-amd-amdhsa"
    assert named["%hidden"].body is None
    assert [member.text for member in named["%pair"].body.members] == ["i32", "[2 x float]"]
    assert named["@shared"].keywords.arguments("addrspace") == (3,)
    assert named["@print"].is_variadic and not named["@print"].blocks
    assert named["@print"].head.arguments("range")[1] == 9
    assert named["@fill"].parameters[0].attributes.arguments("initializes") == ((0, 4), (8, 12))
    [group] = named["@memory"].attributes
    assert named[group].attributes.arguments('"target-cpu"') == ("gfx1100",)


def test_debug_records_stand_beside_their_instruction(module):
    ret = find(module, "ret i32 %x,")
    [record] = ret.debug_records
    assert module.text[record.span].startswith("#dbg_value(!DIArgList(")
    assert record.arguments[0].arguments[0].name == "%x"
    [location] = ret.attachments.arguments("!dbg")
    node = module.by_name[location.name].node
    assert (node.kind, node.arguments[0]) == ("!DILocation", ("line", (7,)))


def test_a_tree_can_be_hashed_and_sent_to_a_worker(module):
    assert pickle.loads(pickle.dumps(module)) in {module}


def test_an_unknown_instruction_keeps_its_result_and_operands():
    text = "%r = novel quickly i8 %a, ptr @g, i8 %b"
    [block] = parse_module(f"define void @f() {{\n  {text}\n}}\n").by_name["@f"].blocks
    [novel] = block.instructions
    assert (novel.result, novel.opcode, novel.text) == ("%r", "novel", text)
    assert [x.name for x in novel.operands] == ["%a", "@g", "%b"]


def test_unknown_syntax_is_refused_with_its_place():
    with pytest.raises(UnsupportedError, match="the syntax at the end of `@g = global i8 0 \\?`"):
        parse_module("@g = global i8 0 ? 1\n")


@pytest.mark.parametrize(("name", "cause"), [(r"a\22b", "a quote"), (r"\FF", "a name that is not UTF-8")])
def test_a_module_that_llvm_misprints_is_refused(name, cause):
    with pytest.raises(UnsupportedError, match=f"<llvm>: {cause}"):
        from_llvm(f'define i8 @f() "{name}" {{ ret i8 7 }}')


def test_pointers_have_the_size_of_their_address_space():
    program = from_llvm("""
        target datalayout = "e-p5:32:32"
        @table = constant [3 x i32] [i32 10, i32 11, i32 12]
        define i32 @f() {
          %p = getelementptr ptr addrspace(5), ptr @table, i32 1
          %r = load i32, ptr %p
          ret i32 %r
        }""")
    assert program.evaluate() == [11]


def test_a_refusal_finds_its_line_among_comments_and_spaces():
    text = """; define float @f(
        declare float @g(float)
        define float @"f"(float %x) {
          ; %b = frem float %x, %x
          %b  =  frem float %x,%x
          ret float %b
        }"""
    with pytest.raises(InputError, match="<llvm>:5: f: the instruction frem"):
        from_llvm(text)


def test_a_refused_switch_is_quoted_in_one_line():
    text = "define i8 @f() {\nswitch i128 1, label %a [ i128 2, label %a ]\na: ret i8 0\n}"
    with pytest.raises(InputError, match=r"`switch i128 1, label %a \[ i128 2, label %a \]`"):
        from_llvm(text)


def test_brackets_in_comments_and_strings_are_not_nesting():
    brackets = "(" * 200
    text = f'; {brackets}\n/* {brackets} */ define i8 @f() "{brackets}" {{ ret i8 7 }}'
    assert from_llvm(text).evaluate() == [7]


@pytest.mark.parametrize(
    "text",
    [
        '/* " */ @g = global ' + "[1 x " * 200 + '/* " */',
        "%t0 = type i8\n"
        + "".join(f"%t{k + 1} = type [1 x %t{k}]\n" for k in range(2000))
        + "@g = external global %t2000",
    ],
    ids=["between comments", "through aliases"],
)
def test_hidden_nesting_is_refused(text):
    with pytest.raises(SaturateError, match="nested more than 100 deep"):
        from_llvm(text)
