; Modules for test_fuzz.py to damage, with a blank line between them.
define signext i8 @branches(i32 range(i32 0, 784) %x, i8 signext %y) {
  %small = icmp ult i32 %x, 100
  call void @llvm.assume(i1 %small)
  switch i32 %x, label %other [ i32 1, label %one  i32 2, label %end ]
one:
  %q = sdiv i8 %y, 3
  br i1 %small, label %other, label %end
other:
  br label %end
end:
  %r = phi i8 [ %q, %one ], [ 7, %0 ], [ %y, %other ]
  ret i8 %r
}

%pair = type { i32, [2 x float] }
@table = constant [2 x { i16, i32 }] [{ i16, i32 } { i16 1, i32 2 }, { i16, i32 } zeroinitializer]
define void @memory(ptr sret(%pair) %out, i64 %i, ptr %rest) {
  %local = alloca ptr
  store ptr %rest, ptr %local
  %p = getelementptr [2 x { i16, i32 }], ptr @table, i64 0, i64 %i, i32 1
  %v = load i32, ptr %p
  call void @llvm.memset.p0.i64(ptr %out, i8 0, i64 12, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr @table, i64 6, i1 false)
  %q = load ptr, ptr %local
  store i32 %v, ptr %q
  ret void
}

define internal i32 @twice(i32 %x) {
  %r = call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 1)
  ret i32 %r
}
define { i32, float } @vectors(<2 x i16> %v, float %f) {
  %s = shufflevector <2 x i16> %v, <2 x i16> splat (i16 3), <2 x i32> <i32 1, i32 2>
  %m = call <2 x i16> @llvm.smax.v2i16(<2 x i16> %s, <2 x i16> %v)
  %e = extractelement <2 x i16> %m, i32 1
  %n = insertelement <2 x i16> %m, i16 %e, i16 %e
  %w = bitcast <2 x i16> %n to i32
  %t = call i32 @twice(i32 %w)
  %g = call float @fminf(float %f, float 1.0)
  %c = fcmp ult float %g, 0.5
  %h = select i1 %c, float %f, float %g
  %a = insertvalue { i32, float } poison, i32 %t, 0
  %b = insertvalue { i32, float } %a, float %h, 1
  ret { i32, float } %b
}
declare float @fminf(float, float)
