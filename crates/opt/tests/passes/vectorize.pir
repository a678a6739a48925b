; passes: vectorize
target "x86_64-linux-gnu"

; Four turns at once, and the old loop for the rest.
define @add -> void {
b0(%0: ptr, %1: ptr, %2: i64):
    %3: ptr = restrict %0
    %4: ptr = restrict %1
    %5: i1 = icmp sgt %2, i64 0
    branch %5, b1(i64 0), b2
b1(%6: i64):
    %7: ptr = index %4, %6, 4
    %8: i32 = load int32 align 4 [%7]
    %9: ptr = index %3, %6, 4
    %10: i32 = load int32 align 4 [%9]
    %11: i32 = add nsw %10, %8
    store int32 align 4 %11, [%9]
    %12: i64 = add nsw %6, i64 1
    %13: i1 = icmp slt %12, %2
    branch %13, b1(%12), b2
b2:
    return
}

; Each turn needs the one before.
define @keep_recurrence -> void {
b0(%0: ptr, %1: i64):
    %2: i1 = icmp sgt %1, i64 1
    branch %2, b1(i64 1), b2
b1(%3: i64):
    %4: ptr = index %0, %3, 4
    %5: i32 = load int32 align 4 [%4, -4]
    %6: i32 = mul nsw %5, i32 3
    store int32 align 4 %6, [%4]
    %7: i64 = add nsw %3, i64 1
    %8: i1 = icmp slt %7, %1
    branch %8, b1(%7), b2
b2:
    return
}

define @keep_volatile -> void {
b0(%0: ptr, %1: i64):
    %2: i1 = icmp sgt %1, i64 0
    branch %2, b1(i64 0), b2
b1(%3: i64):
    %4: ptr = index %0, %3, 4
    %5: i32 = load volatile int32 align 4 [%4]
    %6: i32 = add nsw %5, i32 1
    store volatile int32 align 4 %6, [%4]
    %7: i64 = add nsw %3, i64 1
    %8: i1 = icmp slt %7, %1
    branch %8, b1(%7), b2
b2:
    return
}

; expected:
define @add -> void {
b0(%0: ptr, %1: ptr, %2: i64):
    %3: ptr = restrict %0
    %4: ptr = restrict %1
    %5: i1 = icmp sgt %2, i64 0
    branch %5, b1, b6
b1:
    %6: i1 = icmp sgt %2, i64 1
    %7: i64 = and %2, i64 -8
    %8: i1 = icmp sgt %7, i64 0
    branch likely %6, b2, b5(i64 0)
b2:
    branch likely %8, b3(i64 0), b5(i64 0)
b3(%9: i64):
    %10: ptr = index %4, %9, 4
    %11: <4 x i32> = load int32 align 4 [%10]
    %12: ptr = index %3, %9, 4
    %13: <4 x i32> = load int32 align 4 [%12]
    %14: ptr = index %3, %9, 4
    %15: <4 x i32> = add %13, %11
    store int32 align 4 %15, [%14]
    %16: ptr = index %4, %9, 4
    %17: <4 x i32> = load int32 align 4 [%16, 16]
    %18: ptr = index %3, %9, 4
    %19: <4 x i32> = load int32 align 4 [%18, 16]
    %20: ptr = index %3, %9, 4
    %21: <4 x i32> = add %19, %17
    store int32 align 4 %21, [%20, 16]
    %22: i64 = add %9, i64 8
    %23: i1 = icmp ne %22, %7
    branch %23, b3(%22), b4
b4:
    %24: i1 = icmp eq %7, %2
    branch %24, b6, b5(%7)
b5(%25: i64):
    %26: ptr = index %4, %25, 4
    %27: i32 = load int32 align 4 [%26]
    %28: ptr = index %3, %25, 4
    %29: i32 = load int32 align 4 [%28]
    %30: i32 = add nsw %29, %27
    store int32 align 4 %30, [%28]
    %31: i64 = add nsw %25, i64 1
    %32: i1 = icmp slt %31, %2
    branch %32, b5(%31), b6
b6:
    return
}
