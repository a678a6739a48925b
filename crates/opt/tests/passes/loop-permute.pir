; passes: loop-permute
target "x86_64-linux-gnu"
variable @a external align 16 size 1048576

; The inner loop walks down a column.
define @by_columns -> void {
b0:
    jump b1(i32 0)
b1(%0: i32):
    %1: i1 = icmp slt %0, i32 512
    branch %1, b2(i32 0), b5
b2(%2: i32):
    %3: i1 = icmp slt %2, i32 512
    branch %3, b3, b4
b3:
    %4: i64 = sext %2
    %5: ptr = index @a, %4, 2048
    %6: i64 = sext %0
    %7: ptr = index %5, %6, 4
    %8: i32 = load int32 align 4 [%7]
    %9: i32 = add nsw %8, i32 1
    store int32 align 4 %9, [%7]
    %10: i32 = add nsw %2, i32 1
    jump b2(%10)
b4:
    %11: i32 = add nsw %0, i32 1
    jump b1(%11)
b5:
    return
}

define @keep_by_rows -> void {
b0:
    jump b1(i32 0)
b1(%0: i32):
    %1: i1 = icmp slt %0, i32 512
    branch %1, b2(i32 0), b5
b2(%2: i32):
    %3: i1 = icmp slt %2, i32 512
    branch %3, b3, b4
b3:
    %4: i64 = sext %0
    %5: ptr = index @a, %4, 2048
    %6: i64 = sext %2
    %7: ptr = index %5, %6, 4
    %8: i32 = load int32 align 4 [%7]
    %9: i32 = add nsw %8, i32 1
    store int32 align 4 %9, [%7]
    %10: i32 = add nsw %2, i32 1
    jump b2(%10)
b4:
    %11: i32 = add nsw %0, i32 1
    jump b1(%11)
b5:
    return
}

; The other order would read an element before it is written.
define @keep_dependent -> void {
b0:
    jump b1(i32 1)
b1(%0: i32):
    %1: i1 = icmp slt %0, i32 512
    branch %1, b2(i32 1), b5
b2(%2: i32):
    %3: i1 = icmp slt %2, i32 511
    branch %3, b3, b4
b3:
    %4: i32 = add nsw %2, i32 1
    %5: i64 = sext %2
    %6: ptr = index @a, %5, 2048
    %7: i64 = sext %0
    %8: ptr = index %6, %7, 4
    %9: i32 = load int32 align 4 [%8, 2044]
    %10: i32 = load int32 align 4 [%8, -2052]
    %11: i32 = add nsw %9, %10
    store int32 align 4 %11, [%8]
    jump b2(%4)
b4:
    %12: i32 = add nsw %0, i32 1
    jump b1(%12)
b5:
    return
}

; expected:
define @by_columns -> void {
b0:
    branch likely i1 1, b1(i64 0), b4(i32 512)
b1(%0: i64):
    branch likely i1 1, b2(i64 0), b3
b2(%1: i64):
    %2: ptr = index @a, %0, 2048
    %3: ptr = index %2, %1, 4
    %4: i32 = load int32 align 4 [%3]
    %5: i32 = add %4, i32 1
    %6: ptr = index @a, %0, 2048
    %7: ptr = index %6, %1, 4
    store int32 align 4 %5, [%7]
    %8: i64 = add nsw %1, i64 1
    %9: i1 = icmp sle %8, i64 511
    branch %9, b2(%8), b3
b3:
    %10: i64 = add nsw %0, i64 1
    %11: i1 = icmp sle %10, i64 511
    branch %11, b1(%10), b4(i32 512)
b4(%12: i32):
    %13: i1 = icmp slt %12, i32 512
    branch %13, b5(i32 0), b8
b5(%14: i32):
    %15: i1 = icmp slt %14, i32 512
    branch %15, b6, b7
b6:
    %16: i64 = sext %14
    %17: ptr = index @a, %16, 2048
    %18: i64 = sext %12
    %19: ptr = index %17, %18, 4
    %20: i32 = load int32 align 4 [%19]
    %21: i32 = add nsw %20, i32 1
    store int32 align 4 %21, [%19]
    %22: i32 = add nsw %14, i32 1
    jump b5(%22)
b7:
    %23: i32 = add nsw %12, i32 1
    jump b4(%23)
b8:
    return
}
