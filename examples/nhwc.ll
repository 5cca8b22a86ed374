; ModuleID = 'examples/nhwc.hip'
source_filename = "examples/nhwc.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@__hip_cuid_ = addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @__hip_cuid_ to ptr)], section "llvm.metadata"

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define protected amdgpu_kernel void @nhwc(ptr addrspace(1) noundef readonly captures(none) %src.coerce, ptr addrspace(1) noundef writeonly captures(none) %dst.coerce, i32 noundef %count, i32 noundef %channels, i32 noundef %pixels) local_unnamed_addr #0 !dbg !12 {
entry:
  %0 = tail call i32 @llvm.amdgcn.workgroup.id.x(), !dbg !15
  %mul = shl i32 %0, 8, !dbg !16
  %1 = tail call i32 @llvm.amdgcn.workitem.id.x(), !dbg !17
  %add = add i32 %mul, %1, !dbg !18
  %cmp.not = icmp slt i32 %add, %count, !dbg !19
  br i1 %cmp.not, label %if.end, label %cleanup, !dbg !19

if.end:                                           ; preds = %entry
  %div = sdiv i32 %add, %channels, !dbg !20
  %2 = mul i32 %div, %channels, !dbg !21
  %rem.decomposed = sub i32 %add, %2, !dbg !21
  %div5 = sdiv i32 %div, %pixels, !dbg !22
  %3 = mul i32 %div5, %pixels, !dbg !23
  %rem3.decomposed = sub i32 %div, %3, !dbg !23
  %mul6 = mul nsw i32 %div5, %channels, !dbg !24
  %add7 = add nsw i32 %mul6, %rem.decomposed, !dbg !25
  %mul8 = mul nsw i32 %add7, %pixels, !dbg !26
  %add9 = add nsw i32 %mul8, %rem3.decomposed, !dbg !27
  %idxprom = sext i32 %add9 to i64, !dbg !28
  %arrayidx = getelementptr inbounds float, ptr addrspace(1) %src.coerce, i64 %idxprom, !dbg !28
  %4 = load float, ptr addrspace(1) %arrayidx, align 4, !dbg !28, !tbaa !29
  %idxprom10 = sext i32 %add to i64, !dbg !31
  %arrayidx11 = getelementptr inbounds float, ptr addrspace(1) %dst.coerce, i64 %idxprom10, !dbg !31
  store float %4, ptr addrspace(1) %arrayidx11, align 4, !dbg !32, !tbaa !29
  br label %cleanup, !dbg !33

cleanup:                                          ; preds = %entry, %if.end
  ret void, !dbg !33
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

attributes #0 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "amdgpu-flat-work-group-size"="256,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx1100" "target-features"="+16-bit-insts,+atomic-fadd-rtn-insts,+atomic-fmin-fmax-global-f32,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot10-insts,+dot12-insts,+dot5-insts,+dot7-insts,+dot8-insts,+dot9-insts,+dpp,+gfx10-3-insts,+gfx10-insts,+gfx11-insts,+gfx8-insts,+gfx9-insts,+lerp-inst,+qsad-insts,+sad-insts,+wavefrontsize32" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.errno.tbaa = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "examples/nhwc.hip", directory: ".", checksumkind: CSK_MD5, checksum: "21b737e68041bdb32e473fb89ea20cdd")
!2 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!3 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!4 = !{i32 7, !"Dwarf Version", i32 5}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 1, !"wchar_size", i32 4}
!7 = !{i32 8, !"PIC Level", i32 2}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !10, i64 0}
!10 = !{!"omnipotent char", !11, i64 0}
!11 = !{!"Simple C++ TBAA"}
!12 = distinct !DISubprogram(name: "nhwc", scope: !1, file: !1, line: 3, type: !13, scopeLine: 3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!13 = !DISubroutineType(types: !14)
!14 = !{}
!15 = !DILocation(line: 4, column: 11, scope: !12)
!16 = !DILocation(line: 4, column: 45, scope: !12)
!17 = !DILocation(line: 4, column: 53, scope: !12)
!18 = !DILocation(line: 4, column: 51, scope: !12)
!19 = !DILocation(line: 5, column: 9, scope: !12)
!20 = !DILocation(line: 6, column: 41, scope: !12)
!21 = !DILocation(line: 6, column: 19, scope: !12)
!22 = !DILocation(line: 7, column: 28, scope: !12)
!23 = !DILocation(line: 6, column: 52, scope: !12)
!24 = !DILocation(line: 8, column: 23, scope: !12)
!25 = !DILocation(line: 8, column: 34, scope: !12)
!26 = !DILocation(line: 8, column: 45, scope: !12)
!27 = !DILocation(line: 8, column: 54, scope: !12)
!28 = !DILocation(line: 8, column: 12, scope: !12)
!29 = !{!30, !30, i64 0}
!30 = !{!"float", !10, i64 0}
!31 = !DILocation(line: 8, column: 3, scope: !12)
!32 = !DILocation(line: 8, column: 10, scope: !12)
!33 = !DILocation(line: 9, column: 1, scope: !12)
