"""The interpreter gives known answers, and catches kernels that are wrong."""

import numpy as np
import pytest
from kernels.cpu import UndefinedBehaviour, assert_same, run
from kernels.launches import LAUNCHES, can_retarget, contents_of, corpus_kernel, retarget

LAUNCH = {
    "grid": [1, 1, 1],
    "block": [128, 1, 1],
    "shared_bytes": 0,
    "args": [
        {"buffer": "u32", "count": 256, "fill": "bits"},
        {"buffer": "u32", "count": 128, "fill": "zero"},
    ],
}
INPUT = contents_of(LAUNCH, 0)[0]
ITEMS = np.arange(128)
BARRIER = "call void @llvm.amdgcn.s.barrier()"


def kernel(body):
    """Stores %r, which the lines of `body` compute from the work-item %t and its element %x."""
    return f"""
        target triple = "amdgcn-amd-amdhsa"
        @tile = addrspace(3) global [128 x i32] undef
        define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) #0 {{
        entry:
          %t = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, ptr addrspace(1) %in, i32 %t
          %q = getelementptr i32, ptr addrspace(1) %out, i32 %t
          %x = load i32, ptr addrspace(1) %p
          {body.replace(";", "\n")}
          store i32 %r, ptr addrspace(1) %q
          ret void
        }}
        attributes #0 = {{ "target-cpu"="gfx1100" }}"""


def results(body, target="gfx1100", **options):
    return run(retarget(kernel(body), target), LAUNCH, **options).buffers[1].values


@pytest.mark.parametrize("name", [name for name in LAUNCHES if name.startswith(("tr", "hip_d", "tg_d"))])
def test_kernels_of_the_corpus_run(name):
    outcome = run(*corpus_kernel(name), groups=2)
    assert any(buffer.written.any() for buffer in outcome.buffers.values())
    assert not any(buffer.poison.any() for buffer in outcome.buffers.values())
    assert not outcome.has_race


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sdiv i32 -7, 2", -3),
        ("srem i32 -7, 2", -1),
        ("call i32 @llvm.fshl(i32 1, i32 -1, i32 36)", 31),
        ("call i32 @llvm.fshr(i32 1, i32 5, i32 32)", 5),
        ("call i32 @llvm.bitreverse(i32 6)", 0x60000000),
        ("call i32 @llvm.sadd.sat(i32 2147483647, i32 1)", 2**31 - 1),
        ("call i32 @llvm.amdgcn.mul.i24(i32 16777215, i32 16777219)", -3),
        ("call i32 @llvm.amdgcn.sbfe(i32 240, i32 5, i32 3)", -1),
        ("call i32 @llvm.amdgcn.perm(i32 1, i32 32770, i32 201851904)", 0x00FF0102),
        ("call i32 @llvm.amdgcn.sudot4(i1 1, i32 511, i1 0, i32 1023, i32 2, i1 0)", -250),
        ("call i32 @llvm.annotation(i32 9, ptr null, ptr null, i32 0)", 9),
        ('call i32 asm "", "=v,0"(i32 9)', 9),
    ],
)
def test_known_answers(expression, expected):
    assert results(f"%r = {expression}")[0] == expected % 2**32


def test_fma_rounds_once():
    # (1 + 2^-12)^2 is halfway between two floats, and the addend is too small for a double to hold the sum.
    body = "%f = call float @llvm.fma(float 1.000244140625, float 1.000244140625, float 0x3AF0000000000000)"
    assert results(f"{body}; %r = bitcast float %f to i32")[0] == 0x3F801001


def test_the_reciprocal_can_lean_either_way():
    body = "%f = call float @llvm.amdgcn.rcp(float 3.0); %r = bitcast float %f to i32"
    assert [results(body, rcp_lean=lean)[0] for lean in (-1, 0, 1)] == [0x3EAAAAAA, 0x3EAAAAAB, 0x3EAAAAAB]


@pytest.mark.parametrize(("target", "size"), [("gfx1100", 32), ("gfx1201", 32), ("gfx942", 64)])
def test_lanes(target, size):
    def moved(call):
        return results(f"%a = shl i32 %x, 2; %r = call i32 @llvm.amdgcn.{call}", target).tolist()

    assert moved("readfirstlane(i32 %t)") == list(ITEMS // size * size)
    assert moved("ds.bpermute(i32 %a, i32 %t)") == list(ITEMS // size * size + INPUT[:128] % size)
    assert moved("ds.swizzle(i32 %t, i32 2079)") == list(ITEMS ^ 2)
    assert moved("update.dpp(i32 7, i32 %t, i32 273, i32 15, i32 15, i1 0)") == [
        item - 1 if item % 16 else 7 for item in ITEMS
    ]


def test_work_items_meet_again_after_a_loop():
    body = """br label %loop; loop:; %i = phi i32 [0, %entry], [%j, %loop]; %j = add i32 %i, 1
        %more = icmp ult i32 %i, %t; br i1 %more, label %loop, label %done; done:
        %last = call i32 @llvm.amdgcn.readlane(i32 %j, i32 31); %r = sub i32 %last, %j"""
    assert list(results(body)) == list(31 - ITEMS % 32)


def test_atomics_take_turns():
    body = "%r = atomicrmw add ptr addrspace(1) %in, i32 1 monotonic"
    assert list(results(body) - INPUT[0]) == list(ITEMS)


def test_a_buffer_load_out_of_range_gives_zero_and_reads_nothing():
    body = """%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(
            ptr addrspace(1) %in, i16 0, i64 1024, i32 822243328)
        %is_low = icmp ult i32 %t, 5; %o = select i1 %is_low, i32 4, i32 -2147483648
        %r = call i32 @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %d, i32 %o, i32 800, i32 0)"""
    text = kernel(body.replace("(\n", "("))
    for target in ("gfx1100", "gfx942"):
        source, result = run(retarget(text, target), LAUNCH).buffers.values()
        assert list(result.values) == [INPUT[201]] * 5 + [0] * 123
        assert list(np.flatnonzero(source.read[512:]) + 512) == [804, 805, 806, 807]
    with pytest.raises(UndefinedBehaviour, match="descriptor"):
        run(text, LAUNCH, target="gfx942")


def load_at(offset, flags="", align=4):
    return (
        f"%n = getelementptr {flags} i8, ptr addrspace(1) %p, i64 {offset}; "
        f"%y = load i32, ptr addrspace(1) %n, align {align}; "
    )


SAME = "%r = add i32 %x, 0"


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("%r = call i32 @llvm.umin(i32 %x, i32 -100000000)", "are wrong"),
        ("%y = add nsw i32 %x, %x; %r = sub i32 %y, %x", "poison"),
        ("%y = shl i32 0, %t; %r = or i32 %y, %x", "poison"),
        ("%y = fptosi float 3.0e9 to i32; %z = and i32 %y, 0; %r = or i32 %z, %x", "poison"),
        ("%y = shl nuw i32 %x, 1; %z = freeze i32 %y; %r = sub i32 %z, %x", "are wrong"),
        ("%y = udiv i32 1, %t; " + SAME, "division"),
        ("%c = trunc nuw i32 %t to i1; br i1 %c, label %on, label %on; on:; " + SAME, "branch"),
        ("%c = icmp ne i32 %t, 77; call void @llvm.assume(i1 %c); " + SAME, "assumption"),
        (load_at(4) + SAME, "leaves alone"),
        (load_at(-4) + SAME, "outside every buffer"),
        (load_at(2**32) + SAME, "outside every buffer"),
        (load_at(0, align=8) + SAME, "aligned"),
        (load_at(-4, "inbounds") + SAME, "address is poison"),
        ("store i32 %x, ptr addrspace(1) %p; " + SAME, "also written"),
        ("br label %loop; loop:; br label %loop; never:; " + SAME, "not ended"),
    ],
)
def test_a_wrong_kernel_is_caught(body, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_same(kernel(SAME), kernel(body), LAUNCH, step_limit=200)


def test_poison_that_is_not_chosen_does_no_harm():
    body = (
        "%y = shl i32 0, %t; %c = icmp ult i32 %t, 32; %z = select i1 %c, i32 %y, i32 0; %r = or i32 %z, %x"
    )
    assert_same(kernel(SAME), kernel(body), LAUNCH)


def test_a_lost_barrier_is_caught():
    body = f"""%own = getelementptr i32, ptr addrspace(3) @tile, i32 %t; store i32 %x, ptr addrspace(3) %own
        {BARRIER}; %u = xor i32 %t, 127
        %other = getelementptr i32, ptr addrspace(3) @tile, i32 %u; %r = load i32, ptr addrspace(3) %other"""
    assert list(results(body)) == list(INPUT[127::-1])
    with pytest.raises(AssertionError, match="race"):
        assert_same(kernel(body), kernel(body.replace(BARRIER, "")), LAUNCH)


def test_other_launches_are_tried():
    text, launch = corpus_kernel("trap_runtime_division")
    signed = text.replace("udiv", "sdiv")
    assert_same(text, signed, launch | {"also": []})
    with pytest.raises(AssertionError, match="launch"):
        assert_same(text, signed, launch)


def test_only_fast_math_allows_another_rounding():
    launch = LAUNCH | {"args": [{"buffer": "f32", "count": 128, "fill": "normal"}] * 2}
    before, after = (
        kernel(f"%f = bitcast i32 %x to float; %g = {third}; %r = bitcast float %g to i32")
        for third in ("fdiv float %f, 3.0", "fmul float %f, 0x3FD5555560000000")
    )
    assert_same(before.replace("fdiv", "fdiv arcp"), after, launch, edges=True)
    with pytest.raises(AssertionError, match="are wrong"):
        assert_same(before, after, launch)


def test_not_every_kernel_suits_gfx942():
    assert can_retarget(corpus_kernel("tr_cat")[0], "gfx942")
    assert not can_retarget(corpus_kernel("tr_rmsnorm")[0], "gfx942")
