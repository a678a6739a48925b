; passes: unroll
target "x86_64-linux-gnu"

; Three turns are written out.
define @three -> void {
b0(%0: ptr):
    jump b1(i32 0)
b1(%1: i32):
    %2: i64 = sext %1
    %3: ptr = index %0, %2, 4
    store int32 align 4 %1, [%3]
    %4: i32 = add nsw %1, i32 1
    %5: i1 = icmp slt %4, i32 3
    branch %5, b1(%4), b2
b2:
    return
}

define @keep_unknown -> void {
b0(%0: ptr, %1: i32):
    %2: i1 = icmp sgt %1, i32 0
    branch %2, b1(i32 0), b2
b1(%3: i32):
    %4: i64 = sext %3
    %5: ptr = index %0, %4, 4
    store int32 align 4 %3, [%5]
    %6: i32 = add nsw %3, i32 1
    %7: i1 = icmp slt %6, %1
    branch %7, b1(%6), b2
b2:
    return
}

define @keep_long -> void {
b0(%0: ptr):
    jump b1(i32 0)
b1(%1: i32):
    %2: i64 = sext %1
    %3: ptr = index %0, %2, 4
    store int32 align 4 %1, [%3]
    %4: i32 = add nsw %1, i32 1
    %5: i1 = icmp slt %4, i32 1000
    branch %5, b1(%4), b2
b2:
    return
}

; expected:
define @three -> void {
b0(%0: ptr):
    %1: i64 = sext i32 0
    %2: ptr = index %0, %1, 4
    store int32 align 4 i32 0, [%2]
    %3: i32 = add nsw i32 0, i32 1
    %4: i64 = sext %3
    %5: ptr = index %0, %4, 4
    store int32 align 4 %3, [%5]
    %6: i32 = add nsw %3, i32 1
    %7: i64 = sext %6
    %8: ptr = index %0, %7, 4
    store int32 align 4 %6, [%8]
    return
}
