; passes: hoist
target "x86_64-linux-gnu"

; The product and the load leave the loop.
define @invariant -> void {
b0(%0: ptr, %1: ptr, %2: i32, %3: i32, %4: i64):
    %5: i1 = icmp sgt %4, i64 0
    branch %5, b1(i64 0), b2
b1(%6: i64):
    %7: i32 = mul nsw %2, %3
    %8: f32 = load float align 4 [%1]
    %9: i32 = ftos %8
    %10: i32 = add nsw %7, %9
    %11: ptr = index %0, %6, 4
    store int32 align 4 %10, [%11]
    %12: i64 = add nsw %6, i64 1
    %13: i1 = icmp slt %12, %4
    branch %13, b1(%12), b2
b2:
    return
}

; The store may change what is loaded.
define @keep_aliased -> void {
b0(%0: ptr, %1: ptr, %2: i64):
    %3: i1 = icmp sgt %2, i64 0
    branch %3, b1(i64 0), b2
b1(%4: i64):
    %5: i32 = load int32 align 4 [%1]
    %6: ptr = index %0, %4, 4
    store int32 align 4 %5, [%6]
    %7: i64 = add nsw %4, i64 1
    %8: i1 = icmp slt %7, %2
    branch %8, b1(%7), b2
b2:
    return
}

; The division may trap where it did not run.
define @keep_guarded -> void {
b0(%0: ptr, %1: i32, %2: i32, %3: i64):
    %4: i1 = icmp sgt %3, i64 0
    branch %4, b1(i64 0), b4
b1(%5: i64):
    %6: ptr = index %0, %5, 4
    %7: i32 = load int32 align 4 [%6]
    %8: i1 = icmp ne %7, i32 0
    branch %8, b2, b3
b2:
    %9: i32 = sdiv %1, %2
    store int32 align 4 %9, [%6]
    jump b3
b3:
    %10: i64 = add nsw %5, i64 1
    %11: i1 = icmp slt %10, %3
    branch %11, b1(%10), b4
b4:
    return
}

; This one may raise an exception.
define @keep_guarded_float -> void {
b0(%0: ptr, %1: ptr, %2: f32, %3: f32, %4: i64):
    %5: i1 = icmp sgt %4, i64 0
    branch %5, b1(i64 0), b4
b1(%6: i64):
    %7: ptr = index %1, %6, 4
    %8: i32 = load int32 align 4 [%7]
    %9: i1 = icmp ne %8, i32 0
    branch %9, b2, b3
b2:
    %10: f32 = fdiv %2, %3
    %11: ptr = index %0, %6, 4
    store float align 4 %10, [%11]
    jump b3
b3:
    %12: i64 = add nsw %6, i64 1
    %13: i1 = icmp slt %12, %4
    branch %13, b1(%12), b4
b4:
    return
}

; expected:
define @invariant -> void {
b0(%0: ptr, %1: ptr, %2: i32, %3: i32, %4: i64):
    %5: i1 = icmp sgt %4, i64 0
    branch %5, b1, b3
b1:
    %6: i32 = mul nsw %2, %3
    %7: f32 = load float align 4 [%1]
    %8: i32 = ftos %7
    %9: i32 = add nsw %6, %8
    jump b2(i64 0)
b2(%10: i64):
    %11: ptr = index %0, %10, 4
    store int32 align 4 %9, [%11]
    %12: i64 = add nsw %10, i64 1
    %13: i1 = icmp slt %12, %4
    branch %13, b2(%12), b3
b3:
    return
}
