; Every instruction, and the rarer forms of types, constants, globals and metadata, for test_llvm_syntax.py.
source_filename = "a;b\22.c"
target datalayout = "e-p:64:64-p3:32:32-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"
module asm "; not a comment }"

$group = comdat any
$"two words" = comdat largest

%pair = type { i32, [2 x float] }
%"class.box<int, 2>" = type <{ i8, %pair }>
%hidden = type opaque
%0 = type { {}, <{}> }

@bytes = private unnamed_addr constant [4 x i8] c"a\22\\\00", section "text", comdat($group), align 2
@"two words" = thread_local(initialexec) global %0 zeroinitializer, comdat, code_model "large", !note !0 #1
@shared = external addrspace(3) global [0 x i32], align 4
@unknown = external global %hidden, partition "other", no_sanitize_address
@box = constant %"class.box<int, 2>" <{ i8 -1, %pair { i32 7, [2 x float] [float 1.5, float poison] } }>
@floats = constant { half, bfloat, float, double, x86_fp80, fp128 } { half 1.0, bfloat 1.0, float 0x7FF4000000000000,
  double 0x1, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000 }
@addresses = global [5 x ptr] [ptr blockaddress(@flow, %last), ptr dso_local_equivalent @flow, ptr no_cfi @flow,
  ptr ptrauth (ptr @box, i32 0), ptr getelementptr inbounds inrange(-1, 2) (i8, ptr @bytes, i64 1)]
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @box to i64), i64 ptrtoaddr (ptr @bytes to i64)) to i32)
@same = alias i8, ptr @bytes
@second = internal alias i8, getelementptr (i8, ptr @bytes, i64 1)
@chosen = ifunc void (), ptr @resolver

declare !note !0 noundef range(i32 0, 9) i32 @print(ptr captures(address, ret: provenance) "key"="value", ...)
declare void @fill(ptr sret(%pair) align 8 initializes((0, 4), (8, 12)), float nofpclass(nan inf)) #0
declare cc99 target("image", float, 2) @image(x86_fp80)
declare i32 @personality(...)

define ptr @resolver() section "code" align 16 gc "shadow-stack" prefix { i8 } { i8 1 } prologue i8 2 !note !0 {
  ret ptr null
}

define i32 @forward(ptr %format, ...) {
  %next = va_arg ptr %format, i32
  %r = musttail call i32 (ptr, ...) @print(ptr %format, ...)
  ret i32 %r
}

define void @arithmetic(i32 %0, float %x, <2 x i32> %v, <vscale x 2 x i8> %s, %"class.box<int, 2>" %"the box") {
  %add = add nuw nsw i32 %0, %0
  %sub = sub <2 x i32> %v, splat (i32 1)
  %mul = mul <2 x i32> %v, <i32 1, i32 undef>
  %udiv = udiv exact i32 %0, 3
  %sdiv = sdiv i32 %0, -3
  %urem = urem i32 %0, 3
  %srem = srem i32 %0, 3
  %shl = shl i32 %0, 3
  %lshr = lshr i32 %0, 3
  %ashr = ashr i32 %0, 3
  %and = and i1 true, false
  %or = or disjoint i32 %0, 3
  %xor = xor i32 %0, ptrtoint (ptr @box to i32)
  %fneg = fneg nnan float %x
  %fadd = fadd fast float %x, -0.0
  %fsub = fsub float %x, 1.0e10
  %fmul = fmul float %x, %x
  %fdiv = fdiv arcp float %x, %x, !fpmath !1
  %frem = frem float %x, %x
  %icmp = icmp samesign ult <vscale x 2 x i8> %s, zeroinitializer
  %fcmp = fcmp nnan true float %x, %x
  %select = select nsz i1 %fcmp, float %x, float 2.0
  %freeze = freeze i32 poison
  %trunc = trunc nuw i32 %0 to i8
  %zext = zext nneg i32 %0 to i64
  %sext = sext <2 x i32> %v to <2 x i64>
  %fptrunc = fptrunc float %x to half
  %fpext = fpext float %x to ppc_fp128
  %fptoui = fptoui float %x to i8
  %fptosi = fptosi float %x to i8
  %uitofp = uitofp i32 %0 to float
  %sitofp = sitofp i32 %0 to float
  %bitcast = bitcast <2 x i32> %v to double
  %lane = extractelement <2 x i32> %v, i32 %0
  %lanes = insertelement <2 x i32> %v, i32 1, i64 0
  %shuffled = shufflevector <2 x i32> %v, <2 x i32> poison, <3 x i32> <i32 1, i32 poison, i32 0>
  %field = extractvalue %"class.box<int, 2>" %"the box", 1, 1, 0
  %fields = insertvalue %pair poison, float %x, 1, 0
  ret void
}

define amdgpu_kernel void @memory(ptr addrspace(1) %p, <2 x i32> %v, i32 %n) #0 {
  %local = alloca %pair, i32 %n, align 8, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %local to ptr
  %number = ptrtoint ptr %flat to i64
  %address = ptrtoaddr ptr %flat to i64
  %pointer = inttoptr i64 %number to ptr
  %member = getelementptr inbounds nuw %pair, ptr addrspace(1) %p, i32 %n, i32 1
  %members = getelementptr i8, ptr addrspace(1) %p, <2 x i32> %v
  %further = getelementptr i8, <2 x ptr addrspace(1)> %members, i32 1
  %loaded = load atomic volatile i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4, !note !0
  store volatile i32 %loaded, ptr addrspacecast (ptr addrspace(3) @shared to ptr), align 4
  fence syncscope("workgroup") release
  %old = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic, align 4
  %swapped = cmpxchg weak ptr addrspace(1) %p, i32 %old, i32 %n seq_cst seq_cst, align 4
  %asm = call i32 asm sideeffect "v_mov_b32 $0, $1\0A; }", "=v,v"(i32 %n)
  notail call void @fill(ptr sret(%pair) align 8 %flat, float "odd" 1.0) #1 [ "tag"(i32 %n, ptr null), "empty"() ]
  %exact = call float @llvm.experimental.constrained.fpext.f32.f16(half 1.0, metadata !"fpexcept.strict")
  %image = call cc99 target("image", float, 2) %pointer(x86_fp80 undef)
  ret void
}

define void @flow(i32 %n, ptr %where) personality ptr @personality {
  br label %"the loop"
"the loop":
  %k = phi i32 [ 0, %0 ], [ %k, %"the loop" ]
  %pairs = phi [1 x i8] [ [i8 1], %0 ], [ zeroinitializer, %"the loop" ]
  switch i32 %k, label %cleanup [ i32 1, label %"the loop" i32 -2, label %to ], !note !0
cleanup:
  %printed = invoke i32 (ptr, ...) @print(ptr @bytes, i32 %n) to label %to unwind label %catch, !note !0
catch:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @box filter [1 x ptr] [ptr @box]
  resume { ptr, i32 } %caught
to:
  callbr void asm "", "!i"() to label %1 [label %last]
1:
  indirectbr ptr %where, [label %last]
last:
  switch i32 %n, label %end []
end:
  unreachable
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %1 = catchswitch within none [label %handler] unwind label %tidy
handler:
  %pad = catchpad within %1 [ptr null, i32 64]
  catchret from %pad to label %done
tidy:
  %tidying = cleanuppad within none []
  cleanupret from %tidying unwind to caller
done:
  ret void
}

define i32 @debugged(i32 %x) !dbg !5 {
    #dbg_value(!DIArgList(i32 %x, i32 1), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !7)
  ret i32 %x, !dbg !7
}

attributes #0 = { nounwind alignstack=8 memory(read, argmem: readwrite) "target-cpu"="gfx1100" "bare" }
attributes #1 = { "quote"="\22}" }

!llvm.module.flags = !{!2}
!llvm.dbg.cu = !{!3}
!odd\20name = !{!8}

!0 = distinct !{!0, null, !"text", ptr @box, { i8 } { i8 1 }}
!1 = !{float 2.5}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DICompileUnit(language: DW_LANG_C11, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "a.c", directory: "c:")
!5 = distinct !DISubprogram(name: "debugged", unit: !3, spFlags: DISPFlagDefinition | DISPFlagOptimized)
!6 = !DILocalVariable(name: "x", scope: !5)
!7 = !DILocation(line: 7, scope: !5)
!8 = !GenericDINode(tag: DW_TAG_member, operands: {!1, null})
